//! A node kind and a jq function. Both are pure, so they run inside the run and leave no record.

use flowgraph::kind::{PluginKind, Route};
use flowgraph::{Failure, JqFunction, value};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Prices an order, and sends it out of the port `small` or `large`.
#[derive(Deserialize, JsonSchema)]
struct Tariff {
    /// The price of one page.
    cents_per_page: u64,
    /// An order that costs more is large.
    large_above_cents: u64,
}

#[derive(Deserialize, JsonSchema)]
struct Order {
    title: String,
    pages: u64,
}

#[derive(Serialize, JsonSchema)]
struct Quote {
    title: String,
    cents: u64,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Size {
    Small(Quote),
    Large(Quote),
}

/// The node kind `shop.quote`.
pub fn quote() -> PluginKind {
    PluginKind::pure("shop.quote", 1, price)
        .with_example(value!({"cents_per_page": 10, "large_above_cents": 5000}))
}

fn price(tariff: &Tariff, Order { title, pages }: Order) -> Result<Route<Size>, Failure> {
    let too_many = || Failure::new("too_many_pages", "the price overflows; split the order");
    let cents = pages.checked_mul(tariff.cents_per_page).ok_or_else(too_many)?;
    let size = if cents > tariff.large_above_cents { Size::Large } else { Size::Small };
    Ok(Route(size(Quote { title, cents })))
}

/// The jq function `euros`, which turns 1250 into `€12.50`.
pub fn euros() -> JqFunction {
    JqFunction::rust("euros", |input, []| {
        let cents = input.as_u64().ok_or("`euros` needs a whole number of cents")?;
        Ok(format!("€{}.{:02}", cents / 100, cents % 100).into())
    })
}
