//! The benchmark's result type. Any error ends it, so one that can be printed will do.

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
