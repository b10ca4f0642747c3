//! Tests that write a store in memory and read it back.

mod choice;
mod damage;
mod fixture;
mod round_trip;
