//! Finds the addresses of a file's objects, which the library keeps to itself.
//!
//! A variable names its dimensions by the addresses of their scales, and a group that has several
//! names is known by its address. So the links of each group are read here too, with the library's
//! parsers of HDF5's structures: <https://support.hdfgroup.org/documentation/hdf5/latest/_f_m_t3.html>.

use std::collections::{HashMap, HashSet};

use fieldpack_runtime::{Context, Error, InputFile, Result, ensure, error};
use rust_hdf5::format::{
    BlockReader, FormatContext, FormatError, FormatResult,
    btree_v1::{BTreeV1Config, BTreeV1Node},
    dense_link::{DenseLinks, read_dense_links},
    global_heap::{GlobalHeapCollection, decode_vlen_reference, vlen_reference_size},
    local_heap::{LocalHeapHeader, local_heap_get_string, local_heap_header_size},
    messages::{
        MSG_DATA_LAYOUT, MSG_LINK, MSG_LINK_INFO, MSG_OBJ_HEADER_CONTINUATION, MSG_SYMBOL_TABLE,
        continuation::ContinuationMessage,
        link::{LinkMessage, LinkTarget},
        link_info::LinkInfoMessage,
    },
    superblock::{SuperblockV0V1, SuperblockV2V3, SymbolTableCache, detect_superblock_version},
    symbol_table::SymbolTableNode,
};

use super::IN_OTHER_FILES;

const WRONG: &str = "its structure is damaged";

/// What a name in a group stands for.
pub(super) enum Member {
    Group(u64),
    Dataset(u64),
    /// A type with a name of its own.
    NamedType,
    SoftLink,
    /// A link into the file with this name.
    ExternalLink(String),
    /// An object that the library must not be asked to open, and why.
    Unreadable(Error),
}

/// The structures of one file.
pub(super) struct Structure<'a> {
    file: &'a InputFile,
    /// The offset from which addresses count.
    base: u64,
    sizes: FormatContext,
    /// The address of the root group.
    pub root: u64,
    /// The objects on each global heap that has been read, by their indices.
    heaps: HashMap<u64, HashMap<u32, Vec<u8>>>,
}

/// One message of an object's header.
struct Message {
    kind: u16,
    body: Vec<u8>,
}

impl Message {
    fn is_virtual_layout(&self) -> bool {
        const VIRTUAL_CLASS: u8 = 3;
        // Before version 3, the byte after the version is a rank and not a class.
        self.kind == MSG_DATA_LAYOUT && matches!(self.body[..], [3..=u8::MAX, VIRTUAL_CLASS, ..])
    }
}

/// The bytes that come before each message's body.
#[derive(Clone, Copy)]
struct Envelope {
    size: usize,
    /// Its first so many bytes are the kind, and the next two the length of the body.
    kind_size: usize,
}

impl<'a> Structure<'a> {
    /// `base` is the offset of the superblock.
    pub(super) fn read(file: &'a InputFile, base: u64) -> Result<Self> {
        const SUPERBLOCK_SIZE: u64 = 256;
        let mut structure = Self {
            file,
            base,
            sizes: FormatContext::default_v3(),
            root: 0,
            heaps: HashMap::new(),
        };
        let bytes = structure.up_to(0, SUPERBLOCK_SIZE)?;
        if detect_superblock_version(&bytes).or_damaged(WRONG)? < 2 {
            let old = SuperblockV0V1::decode(&bytes).or_damaged(WRONG)?;
            structure.sizes.sizeof_addr = old.sizeof_offsets;
            structure.sizes.sizeof_size = old.sizeof_lengths;
            structure.root = old.root_symbol_table_entry.obj_header_addr;
        } else {
            let new = SuperblockV2V3::decode(&bytes).or_damaged(WRONG)?;
            structure.sizes.sizeof_addr = new.sizeof_offsets;
            structure.sizes.sizeof_size = new.sizeof_lengths;
            structure.root = new.root_group_object_header_address;
        }
        Ok(structure)
    }

    /// The `length` bytes at `address`, or as many as the file has.
    fn up_to(&self, address: u64, length: u64) -> Result<Vec<u8>> {
        let offset = self.base.saturating_add(address);
        self.file
            .read_vec(offset, length.min(self.file.size().saturating_sub(offset)))
    }

    fn address_size(&self) -> usize {
        self.sizes.sizeof_addr.into()
    }

    fn length_size(&self) -> usize {
        self.sizes.sizeof_size.into()
    }

    /// The members of the group at `address`: in the order of their creation if that is known, and
    /// otherwise of their names.
    pub(super) fn members(&mut self, address: u64) -> Result<Vec<(String, Member)>> {
        let mut links = Vec::new();
        for Message { kind, body } in self.messages(address)? {
            match kind {
                MSG_LINK => {
                    links.push(LinkMessage::decode(&body, &self.sizes).or_damaged(WRONG)?.0);
                }
                MSG_LINK_INFO => links.extend(self.links_on_heap(&body)?),
                MSG_SYMBOL_TABLE => links.extend(self.links_in_tree(&body)?),
                _ => {}
            }
        }
        expect_plain_names(&links)?;
        links.sort_by_cached_key(|link| (link.creation_order, link.name.clone()));

        let mut members = Vec::new();
        for link in links {
            let member = match link.target {
                LinkTarget::Hard { address } => self.object_at(address),
                LinkTarget::Soft { .. } => Member::SoftLink,
                LinkTarget::External { file, .. } => Member::ExternalLink(file),
                LinkTarget::UserDefined { .. } => Member::ExternalLink("an unknown place".into()),
            };
            members.push((link.name, member));
        }
        Ok(members)
    }

    fn object_at(&self, address: u64) -> Member {
        let messages = match self.messages(address) {
            Ok(messages) => messages,
            Err(cause) => return Member::Unreadable(cause),
        };
        let has = |kind: u16| messages.iter().any(|message| message.kind == kind);
        if has(MSG_LINK_INFO) || has(MSG_SYMBOL_TABLE) {
            Member::Group(address)
        } else if messages.iter().any(Message::is_virtual_layout) {
            // To find its shape, the library would open the files that it names.
            Member::Unreadable(error!(Unsupported, "{IN_OTHER_FILES}"))
        } else if has(MSG_DATA_LAYOUT) {
            Member::Dataset(address)
        } else {
            Member::NamedType
        }
    }

    /// The links of a large group of the newer kind.
    fn links_on_heap(&mut self, link_info: &[u8]) -> Result<Vec<LinkMessage>> {
        let sizes = self.sizes;
        let (info, _) = LinkInfoMessage::decode(link_info, &sizes).or_damaged(WRONG)?;
        let has_heap = info.fractal_heap_address < self.file.size();
        if !has_heap {
            return Ok(Vec::new());
        }
        read_dense_links(&info, &sizes, self)
            .and_then(DenseLinks::whole)
            .or_damaged(WRONG)
    }

    /// The links of a group of the older kind. Their names are on a local heap.
    fn links_in_tree(&self, symbol_table: &[u8]) -> Result<Vec<LinkMessage>> {
        let address_size = self.address_size();
        let length_size = self.length_size();
        let heap_address = integer_in(symbol_table, address_size, address_size)?;
        let header = self.up_to(
            heap_address,
            local_heap_header_size(address_size, length_size) as u64,
        )?;
        let heap = LocalHeapHeader::decode(&header, address_size, length_size).or_damaged(WRONG)?;
        let names = self.up_to(heap.data_addr, heap.data_size)?;

        let mut links = Vec::new();
        for leaf in self.leaves_of_tree(integer_in(symbol_table, 0, address_size)?)? {
            let trees = self.tree_that_fits(leaf)?;
            let bytes = self.up_to(
                leaf,
                trees.symbol_table_node_size(address_size, length_size) as u64,
            )?;
            let node = SymbolTableNode::decode(
                &bytes,
                address_size,
                length_size,
                trees.sym_leaf_max_entries(),
            );
            for entry in node.or_damaged(WRONG)?.entries {
                let name = local_heap_get_string(&names, entry.name_offset).or_damaged(WRONG)?;
                links.push(match entry.cache {
                    SymbolTableCache::SoftLink { .. } => LinkMessage::soft(&name, ""),
                    _ => LinkMessage::hard(&name, entry.obj_header_addr),
                });
            }
        }
        Ok(links)
    }

    /// A file chooses how many entries its nodes have room for. These settings suit the node or the
    /// leaf at `address`, whose own count follows its signature and two more bytes.
    fn tree_that_fits(&self, address: u64) -> Result<BTreeV1Config> {
        let count = integer_in(&self.up_to(address, 8)?, 6, 2)? as u16;
        let half = count.div_ceil(2).clamp(1, u16::MAX / 2);
        Ok(BTreeV1Config {
            sym_leaf_k: half,
            snode_internal_k: half,
            ..BTreeV1Config::default()
        })
    }

    fn leaves_of_tree(&self, root: u64) -> Result<Vec<u64>> {
        let mut leaves = Vec::new();
        let mut seen = HashSet::new();
        let mut unread = vec![root];
        while let Some(address) = unread.pop() {
            let trees = self.tree_that_fits(address)?;
            let node_size = trees.snode_btree_node_size(self.address_size(), self.length_size());
            let bytes = self.up_to(address, node_size as u64)?;
            let node = BTreeV1Node::decode(
                &bytes,
                self.address_size(),
                self.length_size(),
                trees.snode_max_entries(),
            );
            let node = node.or_damaged(WRONG)?;
            ensure!(
                node.children.iter().all(|&child| seen.insert(child)),
                Damaged,
                "{WRONG}"
            );
            if node.level == 0 {
                leaves.extend(node.children);
            } else {
                unread.extend(node.children);
            }
        }
        Ok(leaves)
    }

    /// All messages of the object at `address`. Its header may go on in further blocks.
    fn messages(&self, address: u64) -> Result<Vec<Message>> {
        /// In the newer kind of header, a further block begins with a signature, and ends with a
        /// checksum, each of so many bytes.
        const FRAME: u64 = 4;
        let (envelope, first_block) = self.first_block(address)?;
        let is_framed = envelope.kind_size == 1;
        let mut messages = Vec::new();
        let mut unread = vec![first_block];
        let mut total_length = 0u64;
        while let Some(block) = unread.pop() {
            total_length = total_length.saturating_add(block.length.max(1));
            ensure!(total_length <= self.file.size(), Damaged, "{WRONG}");
            for message in split_messages(&self.up_to(block.offset, block.length)?, envelope)? {
                if message.kind == MSG_OBJ_HEADER_CONTINUATION {
                    let (mut next, _) = ContinuationMessage::decode(&message.body, &self.sizes)
                        .or_damaged(WRONG)?;
                    if is_framed {
                        next.offset = next.offset.saturating_add(FRAME);
                        next.length = next.length.saturating_sub(2 * FRAME);
                    }
                    unread.push(next);
                } else {
                    messages.push(message);
                }
            }
        }
        Ok(messages)
    }

    /// The form of an object's messages, and where the first of them are.
    fn first_block(&self, address: u64) -> Result<(Envelope, ContinuationMessage)> {
        const LONGEST_PREFIX: u64 = 34;
        const HAS_CREATION_ORDER: u8 = 1 << 2;
        const HAS_THRESHOLDS: u8 = 1 << 4;
        const HAS_TIMES: u8 = 1 << 5;
        let prefix = self.up_to(address, LONGEST_PREFIX)?;
        let [b'O', b'H', b'D', b'R', _version, flags, ..] = prefix[..] else {
            ensure!(prefix.first() == Some(&1), Damaged, "{WRONG}");
            let block = ContinuationMessage::new(address + 16, integer_in(&prefix, 8, 4)?);
            return Ok((
                Envelope {
                    size: 8,
                    kind_size: 2,
                },
                block,
            ));
        };
        let bytes_for = |flag: u8, count: usize| if flags & flag == 0 { 0 } else { count };
        let length_offset = 6 + bytes_for(HAS_TIMES, 16) + bytes_for(HAS_THRESHOLDS, 4);
        let length_size = 1 << (flags & 3);
        let length = integer_in(&prefix, length_offset, length_size)?;
        let envelope = Envelope {
            size: 4 + bytes_for(HAS_CREATION_ORDER, 2),
            kind_size: 1,
        };
        Ok((
            envelope,
            ContinuationMessage::new(address + (length_offset + length_size) as u64, length),
        ))
    }

    /// For each list of references in the bytes of an attribute, the address in its first.
    pub(super) fn first_references(&mut self, lists: &[u8]) -> Result<Vec<Option<u64>>> {
        let address_size = self.address_size();
        let mut addresses = Vec::new();
        for list in lists.chunks_exact(vlen_reference_size(&self.sizes)) {
            let (count, heap, index) =
                decode_vlen_reference(list, &self.sizes).or_damaged(WRONG)?;
            if count == 0 {
                addresses.push(None);
                continue;
            }
            let references = self.global_heap(heap)?.get(&index);
            addresses.push(Some(integer_in(
                references.map_or(&[], Vec::as_slice),
                0,
                address_size,
            )?));
        }
        Ok(addresses)
    }

    fn global_heap(&mut self, address: u64) -> Result<&HashMap<u32, Vec<u8>>> {
        const LONGEST_HEADER: u64 = 16;
        if !self.heaps.contains_key(&address) {
            let header = self.up_to(address, LONGEST_HEADER)?;
            let size = GlobalHeapCollection::decode_size(&header, &self.sizes).or_damaged(WRONG)?;
            let bytes = self.up_to(address, size as u64)?;
            let (heap, _) = GlobalHeapCollection::decode(&bytes, &self.sizes).or_damaged(WRONG)?;
            let objects = heap
                .objects
                .into_iter()
                .map(|object| (object.index.into(), object.data));
            self.heaps.insert(address, objects.collect());
        }
        Ok(&self.heaps[&address])
    }
}

impl BlockReader for Structure<'_> {
    fn read_block(&mut self, address: u64, length: u64) -> FormatResult<Vec<u8>> {
        self.up_to(address, length)
            .map_err(|cause| FormatError::InvalidData(cause.to_string()))
    }
}

/// The library is asked for each member by its path. If a name had a slash or were there twice, that
/// path could lead through another link, and so into another file.
fn expect_plain_names(links: &[LinkMessage]) -> Result<()> {
    let mut seen = HashSet::new();
    for LinkMessage { name, .. } in links {
        let is_plain = !name.is_empty() && name != "." && !name.contains('/');
        ensure!(is_plain, Damaged, "it has a member called {name:?}");
        ensure!(
            seen.insert(name),
            Damaged,
            "it has two members called {name:?}"
        );
    }
    Ok(())
}

/// A gap at the end of a block is too short for a message.
fn split_messages(mut block: &[u8], envelope: Envelope) -> Result<Vec<Message>> {
    let mut messages = Vec::new();
    while let Some((head, rest)) = block.split_at_checked(envelope.size) {
        let length = integer_in(head, envelope.kind_size, 2)? as usize;
        let (body, rest) = rest
            .split_at_checked(length)
            .ok_or_else(|| error!(Damaged, "{WRONG}"))?;
        messages.push(Message {
            kind: integer_in(head, 0, envelope.kind_size)? as u16,
            body: body.to_vec(),
        });
        block = rest;
    }
    Ok(messages)
}

/// The little-endian integer of `size` bytes at `offset`.
fn integer_in(bytes: &[u8], offset: usize, size: usize) -> Result<u64> {
    let digits = bytes
        .get(offset..offset + size)
        .ok_or_else(|| error!(Damaged, "{WRONG}"))?;
    Ok(digits
        .iter()
        .rev()
        .fold(0, |value, &digit| value << 8 | u64::from(digit)))
}
