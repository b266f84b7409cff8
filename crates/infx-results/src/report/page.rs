//! Lays out the HTML page.

use super::panel::Panel;
use super::{Answer, Report, svg};
use crate::compare::{Comparison, Remark, Section, Side, Topic, Verdict};
use crate::point::words;
use crate::stats;
use crate::text::{append, html, list, percent};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("page.js");
/// The page loads nothing, and a browser holds it to that.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";
/// Tables past this many start folded.
const UNFOLDED_TABLES: usize = 12;

pub(super) fn render(title: &str, Report { comparison, panels, answer, server }: &Report<'_>) -> String {
    let title = html(title);
    let mut out = format!(
        "<!doctype html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\
         <meta http-equiv=\"Content-Security-Policy\" content=\"{POLICY}\">\
         <title>{title}</title>\n<style>\n{STYLE}</style></head>\n<body><main>\n\
         <h1>{title}</h1>\n"
    );
    summary(&mut out, comparison, answer.as_ref());
    sources(&mut out, comparison, server);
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
    comparison.sections().enumerate().for_each(|(index, found)| section(&mut out, &found, index < UNFOLDED_TABLES));
    append!(
        &mut out,
        "</section>\n</main><div id=\"tip\" role=\"tooltip\" hidden></div>\n<script>\n{SCRIPT}</script></body></html>\n"
    );
    out
}

/// The verdict, with what failed, comes before any figure.
fn summary(out: &mut String, comparison: &Comparison<'_>, answer: Option<&Answer>) {
    let remarks = comparison.remarks_by_topic();
    let (faults, others): (Vec<_>, Vec<_>) = remarks.iter().partition(|remark| remark.topic <= Topic::Regression);
    let conclusion = comparison.conclusion();
    let tone = match (answer, &conclusion) {
        (Some(Answer { passed: false, .. }), _) => Verdict::Regressed,
        (Some(_), Some(_)) => Verdict::NotComparable,
        (Some(_), None) if others.iter().any(|remark| remark.is_doubt()) => Verdict::NotComparable,
        (Some(_), None) => Verdict::Improved,
        (None, None) => Verdict::Unchanged,
        _ if !comparison.passed() => Verdict::Regressed,
        _ if comparison.count_of(Verdict::NotComparable) > 0 => Verdict::NotComparable,
        _ => Verdict::Improved,
    };
    let sentences = match answer {
        Some(answer) => answer.sentences.clone(),
        None => conclusion.into_iter().chain([comparison.counts()]).collect(),
    };
    let tags = ["h2"].into_iter().chain(std::iter::repeat("p"));
    let lead = String::from_iter(tags.zip(&sentences).map(|(tag, text)| format!("<{tag}>{}</{tag}>", html(text))));
    append!(out, "<section class=\"card verdict {}\">{lead}{}</section>\n", class(tone), definitions("", &faults));
    if let Some(change) = stats::median(comparison.throughput_changes()).filter(|_| comparison.passed()) {
        let caption = "throughput per GPU, at the median of the comparable points";
        append!(out, "<ul class=\"tiles\"><li class=\"card\"><b>{}</b>{caption}</li>", percent(change));
        for verdict in [Verdict::Improved, Verdict::Unchanged, Verdict::NotComparable] {
            if let count @ 1.. = comparison.count_of(verdict) {
                append!(out, "<li class=\"card\"><b class=\"{}\">{count}</b>{verdict}</li>", class(verdict));
            }
        }
        out.push_str("</ul>\n");
    }
    out.push_str(&definitions("card", &others));
}

fn definitions(class: &str, remarks: &[&Remark]) -> String {
    let entries = remarks.iter().map(|remark| format!("<dt>{}</dt><dd>{}</dd>", remark.label, html(&remark.text)));
    if remarks.is_empty() {
        String::new()
    } else {
        format!("<dl class=\"{class}\">{}</dl>\n", String::from_iter(entries))
    }
}

/// A reader must see that a date, a commit or a machine is unknown. The other facts are shown if there are any.
fn sources(out: &mut String, comparison: &Comparison<'_>, server: &str) {
    let sides: &[_] = match comparison.has_baseline {
        true => &[(Side::Baseline, "Baseline"), (Side::New, "New results")],
        false => &[(Side::New, "Where the numbers came from")],
    };
    out.push_str("<div class=\"sources\">");
    for &(side, heading) in sides {
        append!(out, "<section class=\"card\"><h2>{heading}</h2><dl>");
        let server = ("Server", if side == Side::New { server.to_owned() } else { String::new() });
        let prices = ("Price of a GPU hour", list(&comparison.prices));
        for (name, fact) in [server].into_iter().chain(comparison.sources(side)).chain([prices]) {
            match fact.as_str() {
                "" if ["Date", "Commit", "Machine"].contains(&name) => {
                    append!(out, "<dt>{name}</dt><dd class=\"same\">not recorded</dd>")
                }
                "" => {}
                fact => append!(out, "<dt>{name}</dt><dd>{}</dd>", html(fact)),
            }
        }
        out.push_str("</dl></section>");
    }
    out.push_str("</div>\n");
}

fn plots(out: &mut String, index: usize, panel: &Panel) {
    append!(
        out,
        "<section id=\"panel-{index}\" class=\"card panel\"><h2>{}</h2>\n<div class=\"legend\">",
        html(&panel.title)
    );
    for (stack, name) in panel.stacks.iter().enumerate().filter(|(_, name)| !name.is_empty() || panel.stacks.len() > 1)
    {
        let name = if name.is_empty() { "unlabelled" } else { name };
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
        // Text shrinks with its plot, so the wide one is drawn again for a narrow screen.
        let sizes: &[_] = if plot.name == "frontier" { &[(1140.0, 420.0), (370.0, 320.0)] } else { &[(370.0, 260.0)] };
        append!(
            out,
            "<figure class=\"{}\"><figcaption>{}</figcaption>{}</figure>\n",
            plot.name,
            html(&plot.title),
            sizes.iter().map(|&size| svg::inline(panel, plot, size)).collect::<String>()
        );
    }
    out.push_str("</div></section>\n");
}

fn section(out: &mut String, section: &Section, is_unfolded: bool) {
    append!(out, "<details{}><summary>{}</summary>", if is_unfolded { " open" } else { "" }, html(&section.title));
    let alignment = |is_text| if is_text { "text" } else { "" };
    for table in &section.tables {
        out.push_str("<div class=\"scroll\"><table><thead><tr>");
        for column in &table.columns {
            let (name, detail) = (html(&column.name), html(&column.detail));
            append!(out, "<th class=\"{}\">{name} <small>{detail}</small></th>", alignment(column.is_text));
        }
        out.push_str("</tr></thead><tbody>\n");
        for row in table.rows() {
            out.push_str("<tr>");
            for (column, cell) in row {
                match words([alignment(column.is_text), cell.verdict.map_or("", class)]).as_str() {
                    "" => append!(out, "<td>{}</td>", html(&cell.text)),
                    classes => append!(out, "<td class=\"{classes}\">{}</td>", html(&cell.text)),
                }
            }
            out.push_str("</tr>\n");
        }
        out.push_str("</tbody></table></div>");
    }
    out.push_str("</details>\n");
}

fn class(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Improved => "good",
        Verdict::Regressed => "bad",
        Verdict::NotComparable => "doubt",
        Verdict::Unchanged => "same",
    }
}
