//! Writes the seeds that this build makes itself into a folder of corpora, which is its argument.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    let corpora = PathBuf::from(env::args_os().nth(1).unwrap_or_default());
    let corpus = corpora.join("store");
    fs::create_dir_all(&corpus)?;
    for (number, seed) in fieldpack_fuzz::current_store_seeds().iter().enumerate() {
        fs::write(corpus.join(format!("current-{number}")), seed)?;
    }
    Ok(())
}
