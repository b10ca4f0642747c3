//! Tests that write a store in memory and read it back.

mod choice;
mod damage;
mod fixture;
mod foreign;
mod forward;
mod round_trip;
