//! ParaView's `.pvd`, which lists a file for each step of a series.

use fieldpack_runtime::Result;
use quick_xml::Writer;

/// One step of a series.
pub struct CollectionEntry {
    /// The step's time.
    pub time: f64,
    /// The name of its file, which is in the same folder as the list.
    pub file_name: String,
}

/// The content of a `.pvd`.
pub fn collection(entries: &[CollectionEntry]) -> Result<Vec<u8>> {
    let mut xml = Writer::new_with_indent(Vec::new(), b' ', 2);
    let root = xml.create_element("VTKFile");
    root.with_attributes([("type", "Collection"), ("version", "1.0")])
        .write_inner_content(|xml| {
            xml.create_element("Collection")
                .write_inner_content(|xml| {
                    for entry in entries {
                        xml.create_element("DataSet")
                            .with_attribute(("timestep", &*format!("{:?}", entry.time)))
                            .with_attribute(("file", &*entry.file_name))
                            .write_empty()?;
                    }
                    Ok(())
                })?;
            Ok(())
        })?;
    let mut content = xml.into_inner();
    content.push(b'\n');
    Ok(content)
}
