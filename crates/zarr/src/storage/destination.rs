//! Named objects that can be written.

use fieldpack_runtime::Result;

/// Where a store's objects go.
pub trait Destination: Sync {
    /// Begins an object, which will replace any of that key.
    fn create(&self, key: &str) -> Result<Box<dyn Upload + '_>>;

    /// Writes a whole object.
    fn put(&self, key: &str, bytes: &[u8]) -> Result<()> {
        let mut upload = self.create(key)?;
        upload.append(bytes)?;
        upload.finish()
    }
}

/// An object that is being written.
pub trait Upload {
    /// Adds bytes at the object's end.
    fn append(&mut self, bytes: &[u8]) -> Result<()>;

    /// Completes the object. Only now does it appear under its key.
    fn finish(self: Box<Self>) -> Result<()>;
}
