//! What lies between `object_store` and the network.
//!
//! `object_store` signs and retries requests, and checks their replies. But it limits the time of
//! a whole transfer, and it wants every object to come with its length, as it is stored, and in the
//! range that was asked for. HTTP promises none of that. So this layer gives up only a request that
//! has stalled, and has [`replies`] put other replies into the form that is wanted.

mod copies;
mod download;
mod replies;

use std::{error, fmt, iter, sync::OnceLock, time::Duration};

use async_trait::async_trait;
use object_store::{
    ClientOptions,
    client::{
        HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse,
        HttpService, ReqwestConnector,
    },
};
use reqwest::{
    Method, StatusCode,
    header::{IF_MATCH, IF_NONE_MATCH},
};
use tokio::time::error::Elapsed;

use self::copies::Copies;

/// An upload may last one more [stall](Connector::stall) for each so many bytes. The library does
/// not tell how far it has come, but the system ends a connection that takes no more bytes.
const UPLOADED_PER_STALL: usize = 256 << 10;

/// Marks a request as one for an object, as opposed to a listing or credentials.
#[derive(Clone, Copy)]
pub(super) struct ObjectRequest {
    /// The most bytes that the object may have.
    pub max_size: u64,
}

/// A failure that this layer has found, and that another attempt would not mend.
#[derive(Debug)]
pub(super) enum Refusal {
    /// The status 403, with the page that came with it.
    Forbidden(String),
    /// The service does not have conditional writes.
    NoConditions,
    /// A reply cannot be used, for this reason.
    Unusable(String),
}

impl Refusal {
    /// The refusal that caused an error of `object_store`, if any did.
    pub(super) fn behind(error: &object_store::Error) -> Option<&Self> {
        causes(error).find_map(|cause| cause.downcast_ref())
    }
}

/// Whether a request was given up because its server was silent. A server that cannot be reached
/// at all is another failure.
pub(super) fn has_stalled(error: &object_store::Error) -> bool {
    causes(error).any(|cause| match cause.downcast_ref::<reqwest::Error>() {
        Some(cause) => cause.is_timeout() && !cause.is_connect(),
        None => cause.is::<Elapsed>(),
    })
}

fn causes(error: &object_store::Error) -> impl Iterator<Item = &(dyn error::Error + 'static)> {
    let outermost: &dyn error::Error = error;
    iter::successors(Some(outermost), |&cause| cause.source())
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Forbidden(page) => match s3_error_code(page) {
                Some(code) => write!(f, "the server answers 403 Forbidden ({code})"),
                None => f.write_str("the server answers 403 Forbidden"),
            },
            Self::NoConditions => f.write_str("the server has no conditional writes"),
            Self::Unusable(reason) => f.write_str(reason),
        }
    }
}

impl error::Error for Refusal {}

impl From<Refusal> for HttpError {
    /// Errors of this kind are not retried.
    fn from(refusal: Refusal) -> Self {
        Self::new(HttpErrorKind::Unknown, refusal)
    }
}

/// The word by which S3 tells a wrong key from a missing permission. The rest of its page can quote
/// the request, with its token.
fn s3_error_code(page: &str) -> Option<&str> {
    let (_, rest) = page.split_once("<Code>")?;
    let (code, _) = rest.split_once("</Code>")?;
    Some(code)
}

/// Makes a [`Transport`] for each client that `object_store` needs.
#[derive(Debug)]
pub(super) struct Connector {
    /// How long a server may be silent.
    pub stall: Duration,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let untimed = options.clone().with_timeout_disabled();
        let downloading = untimed.clone().with_read_timeout(self.stall);
        Ok(HttpClient::new(Transport {
            stall: self.stall,
            downloader: ReqwestConnector::default().connect(&downloading)?,
            uploader: OnceLock::new(),
            upload_options: untimed.with_read_timeout_disabled(),
            copies: Copies::default(),
        }))
    }
}

#[derive(Debug)]
struct Transport {
    stall: Duration,
    /// For requests without a body.
    downloader: HttpClient,
    /// It has no timeout for reading, since that would run while the body is sent. It is made on
    /// first use, as a client takes a while to load its certificates.
    uploader: OnceLock<object_store::Result<HttpClient>>,
    upload_options: ClientOptions,
    copies: Copies,
}

#[async_trait]
impl HttpService for Transport {
    async fn call(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        if request.method() == Method::GET {
            return self.get(request).await;
        }
        if request.body().content_length() > 0 {
            return self.upload(request).await;
        }
        self.downloader.execute(request).await
    }
}

impl Transport {
    async fn get(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let response = match request.extensions().get::<ObjectRequest>() {
            Some(&ObjectRequest { max_size }) => {
                replies::get_object(&self.downloader, &self.copies, request, max_size).await?
            }
            None => self.downloader.execute(request).await?,
        };
        match response.status() {
            StatusCode::FORBIDDEN => {
                let page = download::start_of_page(response).await;
                Err(Refusal::Forbidden(page).into())
            }
            // The library would take this for a missing object, which reads as fill.
            status @ StatusCode::METHOD_NOT_ALLOWED => {
                Err(Refusal::Unusable(format!("the server answers {status}")).into())
            }
            _ => Ok(response),
        }
    }

    async fn upload(&self, request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let connect = || ReqwestConnector::default().connect(&self.upload_options);
        let uploader = match self.uploader.get_or_init(connect) {
            Ok(uploader) => uploader,
            Err(cause) => return Err(Refusal::Unusable(cause.to_string()).into()),
        };
        let headers = request.headers();
        let is_conditional = headers.contains_key(IF_MATCH) || headers.contains_key(IF_NONE_MATCH);
        let stalls = 1 + request.body().content_length() / UPLOADED_PER_STALL;
        let exchange = async {
            let (head, body) = uploader.execute(request).await?.into_parts();
            let page = body.bytes().await?;
            Ok::<_, HttpError>(HttpResponse::from_parts(head, page.into()))
        };
        let response = match tokio::time::timeout(self.stall * stalls as u32, exchange).await {
            Ok(response) => response?,
            Err(elapsed) => return Err(HttpError::new(HttpErrorKind::Timeout, elapsed)),
        };
        let is_not_understood = matches!(
            response.status(),
            StatusCode::NOT_IMPLEMENTED | StatusCode::BAD_REQUEST
        );
        if is_conditional && is_not_understood {
            return Err(Refusal::NoConditions.into());
        }
        Ok(response)
    }
}
