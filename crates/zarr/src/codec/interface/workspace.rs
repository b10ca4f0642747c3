//! Memory that codecs keep from one chunk to the next.

use std::any::Any;

use fieldpack_runtime::{Result, error};

/// One thread's buffers and library contexts, of whatever types its codecs ask for.
///
/// Codecs themselves are shared by all threads, so they cannot hold these.
#[derive(Default)]
pub(crate) struct Workspace {
    items: Vec<Box<dyn Any + Send>>,
}

impl Workspace {
    /// The one `T` that this workspace has, as it was last left. It is made on first use.
    pub(crate) fn get<T: Any + Default + Send>(&mut self) -> &mut T {
        if !self.items.iter().any(|item| item.is::<T>()) {
            self.items.push(Box::new(T::default()));
        }
        let item = self.items.iter_mut().find_map(|item| item.downcast_mut());
        item.expect("it was added if it was missing")
    }
}

/// The first `size` bytes of a buffer that is kept for reuse, with whatever they hold.
pub(crate) fn room(buffer: &mut Vec<u8>, size: usize) -> Result<&mut [u8]> {
    if size > buffer.len() {
        // New zeroed pages take no memory until there is something to put in them.
        *buffer = bytemuck::try_zeroed_vec(size)
            .map_err(|()| error!(OutOfMemory, "not enough memory for a chunk of {size} bytes"))?;
    }
    Ok(&mut buffer[..size])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_type_has_one_item_that_lasts() {
        let mut workspace = Workspace::default();
        workspace.get::<Vec<u8>>().push(1);
        workspace.get::<String>().push('a');
        assert_eq!(*workspace.get::<Vec<u8>>(), [1]);
        assert_eq!(workspace.get::<String>(), "a");
    }
}
