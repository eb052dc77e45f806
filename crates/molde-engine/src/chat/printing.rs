//! Values as Python's `str` writes them. minijinja differs only in floats, such as `1e-05`.

use minijinja::value::{Value, ValueKind};

pub(super) fn printed(value: &Value) -> String {
    let items = || value.try_iter().into_iter().flatten();
    match value.kind() {
        ValueKind::Number if !value.is_integer() => {
            let float = format!("{value:?}");
            let exponent =
                float.split_once('e').and_then(|(it, power)| Some((it, power.parse().ok()?)));
            exponent
                .map_or(float.clone(), |(digits, power): (_, i32)| format!("{digits}e{power:+03}"))
        }
        ValueKind::Seq => format!("[{}]", Vec::from_iter(items().map(|it| repr(&it))).join(", ")),
        ValueKind::Map => {
            let member = |key| {
                format!("{}: {}", repr(&key), repr(&value.get_item(&key).unwrap_or_default()))
            };
            format!("{{{}}}", Vec::from_iter(items().map(member)).join(", "))
        }
        _ => value.to_string(),
    }
}

fn repr(value: &Value) -> String {
    if value.kind() == ValueKind::String { format!("{value:?}") } else { printed(value) }
}
