//! Why a request got no reply, and the error object that says so in each API.

use axum::Json;
use axum::http::header::{RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use molde_engine::Error;
use serde_json::{Value, json};

/// Whose wire format a request is in.
#[derive(Clone, Copy)]
pub(crate) enum Api {
    Messages,
    OpenAi,
}

#[derive(Clone, Debug)]
pub(crate) struct Fault {
    pub status: StatusCode,
    pub message: String,
    /// The place in the request, with which the message then begins.
    pub field: Option<String>,
    /// The Messages API's `error.details`.
    details: Option<Box<Value>>,
    /// OpenAI's `error.code`.
    code: Option<&'static str>,
}

impl Fault {
    pub fn new(status: StatusCode, message: impl Into<String>) -> Self {
        Self { status, message: message.into(), field: None, details: None, code: None }
    }

    pub fn invalid(field: impl Into<String>, reason: impl Into<String>) -> Self {
        Error::InvalidRequest { field: field.into(), reason: reason.into() }.into()
    }

    pub fn internal(message: impl Into<String>) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, message)
    }

    pub fn to_json(&self, api: Api, request_id: &str) -> Value {
        let kind = match self.status.as_u16() {
            401 => "authentication_error",
            403 => "permission_error",
            404 => "not_found_error",
            408 => "timeout_error",
            413 => "request_too_large",
            400..500 => "invalid_request_error",
            529 => "overloaded_error",
            _ => "api_error",
        };
        let mut error = json!({ "type": kind, "message": self.message });
        match api {
            Api::Messages => {
                if let Some(details) = &self.details {
                    error["details"] = json!(details);
                }
                json!({ "type": "error", "error": error, "request_id": request_id })
            }
            Api::OpenAi => {
                (error["param"], error["code"]) = (json!(self.field), json!(self.code));
                json!({ "error": error })
            }
        }
    }

    pub fn to_response(&self, api: Api, request_id: &str) -> Response {
        let mut response = (self.status, Json(self.to_json(api, request_id))).into_response();
        let (headers, value) = (response.headers_mut(), HeaderValue::from_static);
        match self.status.as_u16() {
            401 => headers.insert(WWW_AUTHENTICATE, value("Bearer")),
            // The SDKs would otherwise run twice more what is all but sure to fail again.
            500 => headers.insert("x-should-retry", value("false")),
            529 => headers.insert(RETRY_AFTER, value("1")),
            _ => None,
        };
        response
    }
}

impl From<Error> for Fault {
    fn from(error: Error) -> Self {
        Self {
            status: error.status().try_into().unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            message: error.to_string(),
            details: error.to_json()["error"].get("details").cloned().map(Box::new),
            code: matches!(error, Error::PromptTooLong { .. }).then_some("context_length_exceeded"),
            field: match error {
                // A tool's name may follow the path.
                Error::InvalidRequest { field, .. } | Error::Schema { field, .. } => {
                    field.split(" (").next().map(str::to_owned)
                }
                // It begins with a path, unless it is about all the schemas together.
                Error::Hosted(message) => {
                    message.split(' ').next().and_then(|it| it.strip_suffix(':')).map(str::to_owned)
                }
                _ => None,
            },
        }
    }
}

/// The fault rides on an empty response to `exchange::oversee`, which knows the API and the id.
impl IntoResponse for Fault {
    fn into_response(self) -> Response {
        (self.status, axum::Extension(self)).into_response()
    }
}
