//! Gets an object from any server, and gives the reply of one that has lengths and ranges.
//!
//! RFC 9110 lets a server leave out the length (8.6), ignore a range (14.2), and compress unless it
//! is told not to (12.5.3). An object in S3 that was uploaded with a `Content-Encoding` keeps that
//! whatever is asked for, and then a range is one of its compressed bytes (14.1.2).

use object_store::{
    GetRange,
    client::{HttpClient, HttpError, HttpRequest, HttpResponse},
};
use reqwest::{
    StatusCode,
    header::{
        ACCEPT_ENCODING, AUTHORIZATION, CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_RANGE,
        HeaderValue, RANGE,
    },
};

use super::{
    Refusal,
    copies::{Content, Copies, ObjectCopy},
    download::{Coding, download},
};

/// Sends a request for an object of at most `max_size` bytes, or for a range of it.
pub(super) async fn get_object(
    client: &HttpClient,
    copies: &Copies,
    mut request: HttpRequest,
    max_size: u64,
) -> Result<HttpResponse, HttpError> {
    let identity = HeaderValue::from_static("identity");
    request.headers_mut().insert(ACCEPT_ENCODING, identity);
    match requested_range(&request) {
        Some(range) => get_range(client, copies, request, range, max_size).await,
        None => get_whole(client, request, max_size).await,
    }
}

async fn get_whole(
    client: &HttpClient,
    request: HttpRequest,
    max_size: u64,
) -> Result<HttpResponse, HttpError> {
    let response = client.execute(request).await?;
    if response.status() != StatusCode::OK {
        return Ok(response);
    }
    let has_length = response.headers().contains_key(CONTENT_LENGTH);
    if has_length && Coding::of(&response)? == Coding::Identity {
        return Ok(response);
    }
    let mut headers = response.headers().clone();
    let mut bytes = Vec::new();
    let size = download(response, &mut bytes, max_size).await?;
    headers.remove(CONTENT_ENCODING);
    headers.insert(CONTENT_LENGTH, size.into());
    let mut reply = HttpResponse::new(bytes.into());
    *reply.headers_mut() = headers;
    Ok(reply)
}

async fn get_range(
    client: &HttpClient,
    copies: &Copies,
    mut request: HttpRequest,
    range: GetRange,
    max_size: u64,
) -> Result<HttpResponse, HttpError> {
    let url = request.uri().to_string();
    let known = copies.find(&url);
    if let Some(known) = &known {
        known.validators.add_to_request(request.headers_mut());
    }
    let mut response = client.execute(request.clone()).await?;
    if response.status() == StatusCode::NOT_MODIFIED
        && let Some(known) = &known
        && let Some(content) = known.content()
    {
        return Ok(reply_from_copy(known, content, &range)?);
    }
    if response.status() == StatusCode::PARTIAL_CONTENT {
        if Coding::of(&response)? == Coding::Identity {
            // The library wants this header, but takes all sizes from `Content-Range`.
            let length = response.headers_mut().entry(CONTENT_LENGTH);
            length.or_insert(0.into());
            return Ok(response);
        }
        // Part of a compressed body is of no use. But a signature covers the range.
        if request.headers().contains_key(AUTHORIZATION) {
            let reason = "its Content-Encoding is gzip, so no part of it can be read by itself: \
                          upload it again as it is";
            return Err(Refusal::Unusable(reason.into()).into());
        }
        request.headers_mut().remove(RANGE);
        response = client.execute(request).await?;
    }
    if response.status() != StatusCode::OK {
        return Ok(response);
    }
    let copy = copies.place_for(&url, &response);
    let content = copy.fill(response, max_size).await?;
    Ok(reply_from_copy(&copy, content, &range)?)
}

/// The range in a request, in either of the two forms that we ask for.
fn requested_range(request: &HttpRequest) -> Option<GetRange> {
    let header = request.headers().get(RANGE)?.to_str().ok()?;
    let (first, last) = header.strip_prefix("bytes=")?.split_once('-')?;
    let last: u64 = last.parse().ok()?;
    if first.is_empty() {
        return Some(GetRange::Suffix(last));
    }
    Some(GetRange::Bounded(first.parse().ok()?..last + 1))
}

/// What a server that has ranges would have sent.
fn reply_from_copy(
    copy: &ObjectCopy,
    content: &Content,
    range: &GetRange,
) -> Result<HttpResponse, Refusal> {
    let size = content.size;
    let span = range.as_range(size).unwrap_or_default();
    if span.is_empty() {
        let reason = format!("it is truncated: it has {size} bytes");
        return Err(Refusal::Unusable(reason));
    }
    let length = span.end - span.start;
    let content_range = format!("bytes {}-{}/{size}", span.start, span.end - 1);
    let content_range = HeaderValue::try_from(content_range).expect("it is ASCII");

    let mut reply = HttpResponse::new(content.read(span.start, length)?.into());
    *reply.status_mut() = StatusCode::PARTIAL_CONTENT;
    let headers = reply.headers_mut();
    headers.insert(CONTENT_LENGTH, length.into());
    headers.insert(CONTENT_RANGE, content_range);
    copy.validators.add_to_reply(headers);
    Ok(reply)
}
