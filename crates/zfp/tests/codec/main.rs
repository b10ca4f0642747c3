//! Seeded property tests of the public interface, against zfp-rs as an independent ZFP: the
//! *oracle*. The tests of single stages are beside their code.

mod cases;
mod conformance;
mod damage;
mod oracle;
mod paths;
mod random_access;
mod strides;
mod tolerance;
