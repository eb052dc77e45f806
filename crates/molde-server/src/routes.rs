//! The table of routes, and the few that only describe the server.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};

use crate::exchange::{CHAT, HEALTH};
use crate::fault::Fault;
use crate::service::Service;
use crate::{chat, exchange, messages};

pub(crate) fn router(service: Arc<Service>) -> Router {
    Router::new()
        .route("/v1/messages", post(messages::create))
        .route("/v1/messages/count_tokens", post(messages::count_tokens))
        .route(CHAT, post(chat::create))
        .route("/v1/models", get(models))
        .route("/v1/models/{*id}", get(model))
        .route(HEALTH, get(health))
        .route("/metrics", get(metrics))
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(service.clone(), exchange::oversee))
        .with_state(service)
}

/// Every name is an alias of the loaded model. The fields are those of both APIs together.
async fn model(State(service): State<Arc<Service>>) -> Json<Value> {
    let (name, window) = (service.engine.model_name(), service.engine.context_window());
    Json(json!({
        "id": name,
        "type": "model",
        "display_name": name,
        "created_at": format!("{:.0}", service.started),
        "lifecycle": "active",
        "max_input_tokens": window,
        "max_tokens": window,
        "capabilities": null,
        "object": "model",
        "created": service.started.as_second(),
        "owned_by": "molde",
    }))
}

async fn models(service: State<Arc<Service>>) -> Json<Value> {
    let Json(model) = model(service).await;
    let id = &model["id"];
    Json(json!({
        "object": "list", "data": [model], "has_more": false, "first_id": id, "last_id": id,
    }))
}

async fn health(State(service): State<Arc<Service>>) -> Result<Json<Value>, Fault> {
    let health = service.engine.check_health(service.options.stuck_after);
    health.map_err(|why| Fault::new(StatusCode::SERVICE_UNAVAILABLE, why.to_string()))?;
    Ok(Json(json!({ "status": "ok" })))
}

async fn metrics(State(service): State<Arc<Service>>) -> impl IntoResponse {
    let page = service.metrics.render(&service.engine.counters());
    ([(CONTENT_TYPE, "text/plain; version=0.0.4; charset=utf-8")], page)
}

async fn not_found(uri: Uri) -> Fault {
    let hint = if uri.path().starts_with("/v1/responses") {
        "use chat completions"
    } else {
        "the base URL ends in /v1 for OpenAI's SDK, and has no path for Anthropic's"
    };
    Fault::new(StatusCode::NOT_FOUND, format!("{} is not a route; {hint}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Fault {
    Fault::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
}
