//! Lays out the HTML page.

use super::panel::Panel;
use super::svg;
use crate::compare::{Comparison, Table, Verdict};
use crate::stats;
use crate::text::{append, html, percent};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// The page loads nothing, and a browser holds it to that.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// Tables past this many start folded.
const UNFOLDED_TABLES: usize = 12;

pub(super) fn render(title: &str, comparison: &Comparison<'_>, panels: &[Panel]) -> String {
    let title = html(title);
    let mut out = format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\
         <title>{title}</title>\n<style>\n{STYLE}</style></head>\n<body><main>\n\
         <header><h1>{title}</h1><p>{}</p></header>\n",
        html(&comparison.headline())
    );
    summary(&mut out, comparison);
    if panels.len() > 1 {
        let link = |(index, panel): (usize, &Panel)| format!("<a href=\"#panel-{index}\">{}</a>", html(&panel.title));
        append!(
            &mut out,
            "<nav>{}<a href=\"#tables\">Tables</a></nav>\n",
            panels.iter().enumerate().map(link).collect::<String>()
        );
    }
    panels.iter().enumerate().for_each(|(index, panel)| plots(&mut out, index, panel));
    out.push_str("<section id=\"tables\" class=\"card\"><h2>Tables</h2>\n");
    comparison.tables().enumerate().for_each(|(index, found)| table(&mut out, &found, index < UNFOLDED_TABLES));
    append!(
        &mut out,
        "</section>\n</main><div id=\"tip\" role=\"tooltip\" hidden></div>\n<script>\n{SCRIPT}</script></body></html>\n"
    );
    out
}

/// What failed comes before any figure.
fn summary(out: &mut String, comparison: &Comparison<'_>) {
    let remarks = comparison.remarks();
    let (failures, others) = remarks.split_at(comparison.failure_lines().len());
    findings(out, "card failures", failures);
    if !comparison.points.is_empty() {
        let change = stats::median(comparison.throughput_changes()).map(percent);
        let (change, caption) = match &change {
            Some(change) => (change.as_str(), "throughput per GPU, median change of comparable points"),
            None => ("n/a", "no point is comparable"),
        };
        append!(out, "<ul class=\"tiles\"><li class=\"card\"><b>{change}</b>{caption}</li>");
        for verdict in [Verdict::Regressed, Verdict::Improved, Verdict::Unchanged, Verdict::NotComparable] {
            let count = comparison.count_of(verdict);
            let class = if count > 0 { class(verdict) } else { "nothing" };
            append!(out, "<li class=\"card\"><b class=\"{class}\">{count}</b>{verdict}</li>");
        }
        out.push_str("</ul>\n");
    }
    findings(out, "card", others);
}

fn findings(out: &mut String, class: &str, lines: &[String]) {
    let finding = |line: &String| match line.split_once(": ") {
        Some((label, rest)) => format!("<dt>{}</dt><dd>{}</dd>", html(label), html(rest)),
        None => format!("<dd>{}</dd>", html(line)),
    };
    if !lines.is_empty() {
        append!(out, "<dl class=\"{class}\">{}</dl>\n", lines.iter().map(finding).collect::<String>());
    }
}

fn plots(out: &mut String, index: usize, panel: &Panel) {
    append!(
        out,
        "<section id=\"panel-{index}\" class=\"card panel\"><h2>{}</h2>\n<div class=\"legend\">",
        html(&panel.title)
    );
    for (stack, name) in panel.stacks.iter().enumerate() {
        let swatch = format!("<i style=\"background:{}\"></i>", svg::colour(stack));
        append!(out, "<button aria-pressed=\"true\" data-stack=\"{stack}\">{swatch}{}</button>", html(name));
    }
    if panel.has_baseline {
        out.push_str("<span><i class=\"solid\"></i>new</span><span><i class=\"dashed\"></i>baseline</span>");
    }
    if panel.plots.iter().flat_map(|plot| &plot.traces).flat_map(|trace| &trace.marks).any(|mark| mark.has_caveat) {
        out.push_str("<span><i class=\"ring\"></i>has a caveat</span>");
    }
    out.push_str("</div>\n<div class=\"plots\">");
    for plot in &panel.plots {
        let size = if plot.name == "frontier" { (1140.0, 420.0) } else { (370.0, 260.0) };
        append!(
            out,
            "<figure class=\"{}\"><figcaption>{}</figcaption>{}</figure>\n",
            plot.name,
            html(&plot.title),
            svg::inline(panel, plot, size)
        );
    }
    out.push_str("</div></section>\n");
}

fn table(out: &mut String, table: &Table, is_unfolded: bool) {
    append!(
        out,
        "<details{}><summary>{}</summary><div class=\"scroll\"><table><thead><tr>",
        if is_unfolded { " open" } else { "" },
        html(&table.title)
    );
    table.header.iter().for_each(|name| append!(out, "<th>{}</th>", html(name)));
    out.push_str("</tr></thead><tbody>\n");
    for row in &table.rows {
        out.push_str("<tr>");
        for cell in row {
            append!(
                out,
                "<td{}>{}</td>",
                cell.verdict.map(|verdict| format!(" class=\"{}\"", class(verdict))).unwrap_or_default(),
                html(&cell.text)
            );
        }
        out.push_str("</tr>\n");
    }
    out.push_str("</tbody></table></div></details>\n");
}

fn class(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Improved => "good",
        Verdict::Regressed => "bad",
        Verdict::NotComparable => "doubt",
        Verdict::Unchanged => "same",
    }
}
