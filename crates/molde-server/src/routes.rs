//! The table of routes, and the few that only describe the server.

use std::sync::Arc;

use axum::extract::State;
use axum::http::header::CONTENT_TYPE;
use axum::http::{Method, StatusCode, Uri};
use axum::response::IntoResponse;
use axum::routing::{get, post};
use axum::{Json, Router, middleware};
use serde_json::{Value, json};

use crate::exchange::{CHAT, HEALTH, RESPONSES};
use crate::fault::Fault;
use crate::service::Service;
use crate::{chat, exchange, messages, responses};

pub(crate) fn router(service: Arc<Service>) -> Router {
    let cors = service.access.cors();
    let router = Router::new()
        .route("/v1/messages", post(messages::create))
        .route("/v1/messages/count_tokens", post(messages::count_tokens))
        .route(CHAT, post(chat::create))
        .route(RESPONSES, post(responses::create))
        .route("/v1/responses/{id}", get(responses::retrieve).delete(responses::delete))
        .route("/v1/models", get(models))
        .route("/v1/models/{*id}", get(model))
        .route(HEALTH, get(health))
        .route("/metrics", get(metrics))
        .fallback(not_found)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(service.clone(), exchange::oversee))
        .with_state(service);
    // It lies outside, so that a page can read its errors and a preflight needs no key.
    cors.into_iter().fold(router, Router::layer)
}

/// Every name is an alias of the loaded model. The fields are those of all the APIs together.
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
    let has_right_base = uri.path().strip_prefix("/v1/").is_some_and(|it| !it.starts_with("v1/"));
    let hint = if has_right_base {
        "this server has /v1/messages, /v1/chat/completions and /v1/responses"
    } else {
        "the base URL ends in /v1 for OpenAI's SDK, and has no path for Anthropic's"
    };
    Fault::new(StatusCode::NOT_FOUND, format!("{} is not a route; {hint}", uri.path()))
}

async fn wrong_method(method: Method, uri: Uri) -> Fault {
    Fault::new(StatusCode::METHOD_NOT_ALLOWED, format!("{} does not take {method}", uri.path()))
}
