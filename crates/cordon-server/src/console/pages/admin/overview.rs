//! The admin overview: activity charts and the pipeline's backlog.

use askama::Template;
use axum::routing::get;
use cordon_core::{Time, api::Backlog};
use cordon_service::{DECISION_BUCKET_SECONDS, DailyActivity, Statistics};

use crate::console::{
    error::PageResult,
    html,
    request::{ConsoleRequest, ConsoleRouter},
};

pub(super) fn build_router() -> ConsoleRouter {
    ConsoleRouter::new().route("/console/admin", get(get_overview_page))
}

struct Bar {
    label: String,
    count: u64,
    /// `count` as a percentage of the chart's maximum, rounded up so that a non-zero bar is visible.
    percent: u64,
}

struct Chart {
    title: &'static str,
    total: u64,
    bars: Vec<Bar>,
}

impl Chart {
    fn new(title: &'static str, counts: impl Iterator<Item = (String, u64)>) -> Self {
        let counts: Vec<_> = counts.collect();
        let max_count = counts.iter().map(|(_, count)| *count).max().unwrap_or(0).max(1);
        let bars: Vec<_> = counts
            .into_iter()
            .map(|(label, count)| Bar { label, count, percent: (count * 100).div_ceil(max_count) })
            .collect();
        Self { title, total: bars.iter().map(|bar| bar.count).sum(), bars }
    }
}

#[derive(Template)]
#[template(path = "admin/overview.html")]
struct OverviewPage<'a> {
    request: &'a ConsoleRequest,
    days: &'a [(Time, DailyActivity)],
    daily_charts: [Chart; 3],
    /// Each chart with a caption that states what it covers.
    distribution_charts: [(Chart, String); 2],
    backlog: Backlog,
}

async fn get_overview_page(request: ConsoleRequest) -> PageResult {
    let Statistics { days, sampled_memory_count: sampled_memories, finding_counts: findings } =
        request.service.get_statistics(&request.caller).await?;
    let backlog = request.service.get_backlog(&request.caller).await?;
    let daily_charts = [
        build_daily_chart("Writes", &days, |activity| activity.writes),
        build_daily_chart("Searches", &days, |activity| activity.searches),
        build_daily_chart("Refusals", &days, |activity| activity.refusals),
    ];

    let decision_chart = build_decision_time_chart(&days);
    let decision_caption = format!(
        "{} in the last {}.",
        html::format_count(decision_chart.total, "decision"),
        html::format_count(days.len(), "day")
    );

    let finding_counts = findings.into_iter().map(|(category, count)| {
        let label = if category == "withheld" { "Topics".to_owned() } else { html::format_label(category) };
        (label, count)
    });
    let finding_chart = Chart::new("What is masked", finding_counts);
    let finding_caption =
        format!("In the workspace’s latest {}. Topics count together.", html::format_count(sampled_memories, "memory"));

    let distribution_charts = [(decision_chart, decision_caption), (finding_chart, finding_caption)];
    let page = OverviewPage { request: &request, days: &days, daily_charts, distribution_charts, backlog };
    request.render_page("Admin", &page).await
}

fn build_daily_chart(
    title: &'static str,
    days: &[(Time, DailyActivity)],
    get_count: fn(&DailyActivity) -> u64,
) -> Chart {
    Chart::new(title, days.iter().map(|(day, activity)| (day.format_date(), get_count(activity))))
}

/// Builds a histogram with one bucket for each upper bound in `DECISION_SECONDS`, and one for longer times.
fn build_decision_time_chart(days: &[(Time, DailyActivity)]) -> Chart {
    let labels = DECISION_BUCKET_SECONDS.iter().map(|seconds| format!("Up to {}", html::format_duration(*seconds)));
    let buckets = labels.chain(["Longer".to_owned()]).enumerate().map(|(bucket_index, label)| {
        (label, days.iter().filter_map(|(_, activity)| activity.decisions.get(bucket_index)).sum())
    });
    Chart::new("Time to decide", buckets)
}
