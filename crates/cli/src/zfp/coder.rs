//! Whole arrays and streams on the host, coded wherever `-x` says.

use fieldpack::{
    Array, DataType, Result,
    cuda::{CudaStream, DeviceArray, Gpu, Queue},
    stream,
    zfp::{Decoder, Header, Mode},
};

use super::Flags;
use crate::show;

/// Codes on the GPU if there is a queue, and else on the CPU.
pub(super) struct Coder(Option<Queue>);

impl Coder {
    pub(super) fn new(flags: &Flags, header: &Header) -> Result<Self> {
        let queue = flags
            .cuda
            .then(|| Gpu::open(None)?.queue(CudaStream::default()))
            .transpose()?;
        if flags.cuda && header.shape().len() == 4 {
            show::warn("four dimensions are coded by the CPU")?;
        }
        Ok(Self(queue))
    }

    pub(super) fn encode(&mut self, values: &Array, mode: Mode, header: bool) -> Result<Vec<u8>> {
        if let Some(queue) = &mut self.0 {
            let array = queue.to_device(&values.view())?;
            return Ok(queue
                .encode_to_host(&array.view(), mode, header)?
                .bytes()
                .to_vec());
        }
        let mut room = Array::zeros(
            DataType::U8,
            &[stream::max_size(values.data_type(), values.shape(), mode)?],
        )?;
        let size = stream::encode(&values.view(), mode, header, room.bytes_mut())?;
        Ok(room.bytes()[..size].to_vec())
    }

    pub(super) fn decode(&mut self, decoder: Decoder) -> Result<Array> {
        decoder.check_length().map_err(stream::zfp_error)?;
        let (data_type, shape) = (
            stream::data_type(decoder.header()),
            decoder.header().shape().to_vec(),
        );
        if let Some(queue) = &mut self.0 {
            let array = DeviceArray::c_order(queue.gpu(), data_type, &shape)?;
            return queue
                .decode_from_host(decoder, &array.view())
                .and_then(|()| queue.to_host(&array.view()));
        }
        let mut values = Array::zeros(data_type, &shape)?;
        stream::decode_with(decoder, &mut values.view_mut()).map(|()| values)
    }
}
