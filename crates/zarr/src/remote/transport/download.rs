//! Takes in the body of a reply, whatever its framing, and undoes its content coding.

use std::io::{self, Write};

use flate2::write::MultiGzDecoder;
use futures_util::{StreamExt, TryStreamExt};
use object_store::client::{HttpError, HttpErrorKind, HttpResponse};
use reqwest::header::CONTENT_ENCODING;

use super::Refusal;

/// How a body is compressed on its way.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Coding {
    Identity,
    Gzip,
}

impl Coding {
    pub(super) fn of(response: &HttpResponse) -> Result<Self, Refusal> {
        let mut coding = Self::Identity;
        for header in response.headers().get_all(CONTENT_ENCODING) {
            let names = String::from_utf8_lossy(header.as_bytes()).to_lowercase();
            for name in names.split(',').map(str::trim) {
                match name {
                    "gzip" | "x-gzip" if coding == Self::Identity => coding = Self::Gzip,
                    "gzip" | "x-gzip" | "br" | "compress" | "deflate" | "zstd" => {
                        let reason = format!("its Content-Encoding {names:?} is not supported");
                        return Err(Refusal::Unusable(reason));
                    }
                    // Uploaders leave words here that are no coding, such as `aws-chunked`.
                    _ => {}
                }
            }
        }
        Ok(coding)
    }
}

/// Writes the decoded body to `sink`, and returns its size, which may be at most `max_size`.
pub(super) async fn download(
    response: HttpResponse,
    sink: impl Write,
    max_size: u64,
) -> Result<u64, HttpError> {
    let mut limited = Limited {
        sink,
        size: 0,
        max_size,
    };
    match Coding::of(&response)? {
        Coding::Identity => copy_body(response, &mut limited).await?,
        Coding::Gzip => {
            let mut decoder = MultiGzDecoder::new(&mut limited);
            copy_body(response, &mut decoder).await?;
            decoder.try_finish().map_err(unusable)?;
        }
    }
    Ok(limited.size)
}

async fn copy_body(response: HttpResponse, sink: &mut impl Write) -> Result<(), HttpError> {
    // The request is tried again after an error of this kind.
    let interrupted = |cause| HttpError::new(HttpErrorKind::Interrupted, cause);
    let mut pieces = response.into_body().bytes_stream();
    while let Some(piece) = pieces.try_next().await.map_err(interrupted)? {
        sink.write_all(&piece).map_err(unusable)?;
    }
    Ok(())
}

/// As much of an error's page as comes at once.
pub(super) async fn start_of_page(response: HttpResponse) -> String {
    match response.into_body().bytes_stream().next().await {
        Some(Ok(piece)) => String::from_utf8_lossy(&piece).into_owned(),
        _ => String::new(),
    }
}

pub(super) fn unusable(cause: io::Error) -> Refusal {
    Refusal::Unusable(format!("receiving it: {cause}"))
}

/// Stops a body that never ends, or that expands without bound.
struct Limited<W> {
    sink: W,
    size: u64,
    max_size: u64,
}

impl<W: Write> Write for Limited<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.size + bytes.len() as u64 > self.max_size {
            let message = format!("its bytes are above the limit of {}", self.max_size);
            return Err(io::Error::other(message));
        }
        let written = self.sink.write(bytes)?;
        self.size += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.sink.flush()
    }
}
