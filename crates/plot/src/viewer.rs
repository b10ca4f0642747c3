//! The viewer's server. It listens on this machine alone, and answers only below a secret path,
//! since others can log in to the same machine.

mod answers;

use std::{
    net::{Ipv4Addr, TcpListener},
    num::NonZero,
    sync::Arc,
};

use axum::{
    extract::State,
    handler::Handler,
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use fieldpack::{Context, Dataset, ErrorKind, Result, error};
use subtle::ConstantTimeEq;

const ASSETS: [(&str, &str, &str); 3] = [
    (
        "",
        "text/html; charset=utf-8",
        include_str!("viewer/index.html"),
    ),
    (
        "viewer.css",
        "text/css; charset=utf-8",
        include_str!("viewer/viewer.css"),
    ),
    (
        "viewer.js",
        "text/javascript; charset=utf-8",
        include_str!("viewer/viewer.js"),
    ),
];
/// The page loads nothing from elsewhere, and its address goes nowhere.
const GUARDS: [(&str, &str); 4] = [
    (
        "content-security-policy",
        "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'",
    ),
    ("referrer-policy", "no-referrer"),
    ("x-content-type-options", "nosniff"),
    ("cache-control", "no-store"),
];

/// A page for one dataset.
pub struct Viewer {
    listener: TcpListener,
    site: Arc<Site>,
}

struct Site {
    dataset: Dataset,
    token: String,
    threads: Option<NonZero<usize>>,
}

impl Viewer {
    /// Takes a port of 127.0.0.1. With 0, the system chooses one.
    pub fn bind(dataset: Dataset, port: u16) -> Result<Self> {
        let listener =
            TcpListener::bind((Ipv4Addr::LOCALHOST, port)).about(format_args!("port {port}"))?;
        let mut secret = [0; 24];
        getrandom::fill(&mut secret).map_err(|cause| error!(Io, "no random token: {cause}"))?;
        let (token, threads) = (
            BASE64_URL_SAFE_NO_PAD.encode(secret),
            NonZero::new(fieldpack::threads()),
        );
        Ok(Self {
            listener,
            site: Arc::new(Site {
                dataset,
                token,
                threads,
            }),
        })
    }

    /// The port that it has.
    pub fn port(&self) -> Result<u16> {
        Ok(self.listener.local_addr()?.port())
    }

    /// The page's address, with its secret.
    pub fn url(&self) -> Result<String> {
        Ok(format!(
            "http://127.0.0.1:{}/{}/",
            self.port()?,
            self.site.token
        ))
    }

    /// Answers until the process ends.
    pub fn serve(self) -> Result<()> {
        self.listener.set_nonblocking(true)?;
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .max_blocking_threads(4)
            .build()?;
        runtime.block_on(async {
            let listener = tokio::net::TcpListener::from_std(self.listener)?;
            Ok(axum::serve(listener, respond.with_state(self.site).into_make_service()).await?)
        })
    }
}

async fn respond(State(site): State<Arc<Site>>, uri: Uri) -> impl IntoResponse {
    let page = uri.path().trim_start_matches('/').split_once('/');
    let page = page.filter(|own| own.0.as_bytes().ct_eq(site.token.as_bytes()).into());
    let Some(page) = page.map(|own| own.1.to_owned()) else {
        let refusal = "Open the whole address that fieldpack view printed.";
        return (GUARDS, (StatusCode::FORBIDDEN, refusal).into_response());
    };
    let answer =
        tokio::task::spawn_blocking(move || site.answer(&page, uri.query().unwrap_or_default()));
    (
        GUARDS,
        answer
            .await
            .unwrap_or_else(|_| StatusCode::INTERNAL_SERVER_ERROR.into_response()),
    )
}

impl Site {
    fn answer(&self, page: &str, query: &str) -> Response {
        if let Some(&(_, kind, content)) = ASSETS.iter().find(|own| own.0 == page) {
            return ([("content-type", kind)], content).into_response();
        }
        match fieldpack::with_threads(self.threads, || answers::answer(&self.dataset, page, query))
        {
            Ok(json) => ([("content-type", "application/json")], json.to_string()).into_response(),
            Err(cause) => {
                let status = match cause.kind() {
                    ErrorKind::UnknownName => StatusCode::NOT_FOUND,
                    ErrorKind::Usage | ErrorKind::OutOfRange => StatusCode::BAD_REQUEST,
                    _ => StatusCode::INTERNAL_SERVER_ERROR,
                };
                (status, cause.to_string()).into_response()
            }
        }
    }
}
