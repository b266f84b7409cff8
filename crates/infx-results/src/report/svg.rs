//! Draws a plot. Plotting crates cannot attach details to a mark, which is the point of these plots.

use super::panel::{Mark, Panel, Plot, Trace};
use crate::compare::Side;
use crate::text::{append, html, number};

/// Distinct on both light and dark backgrounds.
const COLOURS: [&str; 10] =
    ["#2f6fed", "#e8690b", "#12a37f", "#c246c9", "#d6336c", "#0aa2c0", "#a08400", "#7b61e8", "#5c940d", "#a1634a"];
/// A baseline with a single stack needs no colour to be told by.
const LONE_BASELINE: &str = "#8a93a3";
const CAVEAT: &str = "#e0a100";
const MUTED: &str = "#5b6577";
const MARGIN: Margin = Margin { left: 58.0, right: 18.0, top: 14.0, bottom: 44.0 };
/// The width of a digit in a tick's label, and of the axis title beside the labels.
const DIGIT: f64 = 7.5;
const AXIS_TITLE: f64 = 28.0;
/// The room for a mark's label. One that would cover another is left out.
const LABEL: Size = (22.0, 11.0);
const LINE_HEIGHT: f64 = 20.0;
const DASHES: &str = r#" stroke-dasharray="5 4""#;

struct Margin {
    left: f64,
    right: f64,
    top: f64,
    bottom: f64,
}

/// Width and height.
pub(super) type Size = (f64, f64);

pub(super) fn colour(stack: usize) -> String {
    // Past the palette, the golden angle keeps neighbours apart.
    COLOURS.get(stack).map_or_else(|| format!("hsl({},60%,48%)", stack * 137 % 360), |&colour| colour.to_owned())
}

/// A plot for a page, which has a title and a legend of its own.
pub(super) fn inline(panel: &Panel, plot: &Plot, size: Size) -> String {
    let label = html(&plot.title);
    format!(
        r#"<svg viewBox="0 0 {} {}" role="img" aria-label="{label}" font-size="12">{}</svg>"#,
        size.0,
        size.1,
        Canvas::draw(panel, plot, size)
    )
}

/// A whole SVG file.
pub(super) fn standalone(panel: &Panel, plot: &Plot) -> String {
    let (size, heading) = ((880.0, 480.0), 44.0);
    let keys = panel.stacks.len() + usize::from(panel.has_baseline);
    let height = heading + size.1 + LINE_HEIGHT * (keys + 1) as f64;
    let mut out = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{height}" viewBox="0 0 {0} {height}" font-family="sans-serif" font-size="12"><rect width="100%" height="100%" fill="#fff"/>"##,
        size.0
    );
    append!(
        &mut out,
        r#"<text x="{}" y="30" font-size="15" font-weight="bold">{}: {}</text>"#,
        MARGIN.left,
        html(&panel.title),
        html(&plot.title)
    );
    append!(&mut out, r#"<g transform="translate(0 {heading})">{}</g>"#, Canvas::draw(panel, plot, size));
    let stacks = panel.stacks.iter().enumerate().map(|(stack, name)| (colour(stack), "", html(name)));
    let baseline = panel.has_baseline.then(|| (LONE_BASELINE.to_owned(), DASHES, "baseline".to_owned()));
    for (row, (colour, dashes, name)) in stacks.chain(baseline).enumerate() {
        let (x, y) = (MARGIN.left, heading + size.1 + LINE_HEIGHT * (row as f64 + 0.5));
        append!(
            &mut out,
            r#"<path d="M{x} {y}h24" stroke="{colour}" stroke-width="2.5"{dashes}/><text x="{}" y="{y}" dy="4">{name}</text>"#,
            x + 32.0
        );
    }
    out + "</svg>\n"
}

struct Canvas<'a> {
    panel: &'a Panel,
    plot: &'a Plot,
    size: Size,
    /// The left margin, which has room for the longest label.
    left: f64,
    /// Where the labels of marks stand.
    labels: Vec<(f64, f64)>,
    out: String,
}

impl<'a> Canvas<'a> {
    fn draw(panel: &'a Panel, plot: &'a Plot, size: Size) -> String {
        let longest = plot.y.ticks.iter().map(|&tick| tick_label(tick).len()).max().unwrap_or_default();
        let left = MARGIN.left.max(AXIS_TITLE + DIGIT * longest as f64);
        let mut canvas = Self { panel, plot, size, left, labels: Vec::new(), out: String::new() };
        canvas.axes();
        plot.traces.iter().for_each(|trace| canvas.trace(trace));
        canvas.out
    }

    fn x(&self, value: f64) -> f64 {
        self.left + self.plot.x.share(value) * (self.size.0 - self.left - MARGIN.right)
    }

    fn y(&self, value: f64) -> f64 {
        MARGIN.top + (1.0 - self.plot.y.share(value)) * (self.size.1 - MARGIN.top - MARGIN.bottom)
    }

    fn axes(&mut self) {
        let (left, top, right, bottom) =
            (self.left, MARGIN.top, self.size.0 - MARGIN.right, self.size.1 - MARGIN.bottom);
        let (mut grid, mut labels) = (String::new(), String::new());
        for &tick in &self.plot.x.ticks {
            append!(&mut grid, "M{:.1} {top}V{bottom}", self.x(tick));
            append!(&mut labels, r#"<text x="{:.1}" y="{}">{}</text>"#, self.x(tick), bottom + 17.0, tick_label(tick));
        }
        for &tick in &self.plot.y.ticks {
            append!(&mut grid, "M{left} {:.1}H{right}", self.y(tick));
            append!(
                &mut labels,
                r#"<text x="{}" y="{:.1}" dy="4" text-anchor="end">{}</text>"#,
                left - 7.0,
                self.y(tick),
                tick_label(tick)
            );
        }
        append!(
            &mut labels,
            r#"<text x="{}" y="{}">{}</text>"#,
            left.midpoint(right),
            bottom + 37.0,
            html(&self.plot.x.label)
        );
        append!(
            &mut labels,
            r#"<text transform="translate(13 {}) rotate(-90)">{}</text>"#,
            top.midpoint(bottom),
            html(&self.plot.y.label)
        );
        append!(&mut self.out, r##"<path class="grid" d="{grid}" stroke="#e6e9ef" fill="none"/>"##);
        append!(&mut self.out, r#"<g class="axis" fill="{MUTED}" text-anchor="middle">{labels}</g>"#);
    }

    fn trace(&mut self, trace: &Trace) {
        let is_baseline = trace.side == Side::Baseline;
        let colour =
            if is_baseline && self.panel.stacks.len() == 1 { LONE_BASELINE.to_owned() } else { colour(trace.stack) };
        let on_line = trace.marks.iter().filter(|mark| mark.is_on_line);
        let points: Vec<String> = on_line.map(|mark| format!("{:.1},{:.1}", self.x(mark.x), self.y(mark.y))).collect();
        let (width, dashes) = if is_baseline { (1.5, DASHES) } else { (2.25, "") };
        append!(
            &mut self.out,
            r#"<g class="trace {}" data-stack="{}" stroke="{colour}" fill="{colour}">"#,
            trace.side,
            trace.stack
        );
        append!(
            &mut self.out,
            r#"<polyline points="{}" fill="none" stroke-width="{width}" stroke-linejoin="round"{dashes}/>"#,
            points.join(" ")
        );
        trace.marks.iter().for_each(|mark| self.mark(mark, is_baseline));
        self.out.push_str("</g>");
    }

    fn mark(&mut self, mark: &Mark, is_baseline: bool) {
        let (x, y) = (self.x(mark.x), self.y(mark.y));
        let centre = format!(r#"cx="{x:.1}" cy="{y:.1}""#);
        if mark.has_caveat {
            append!(&mut self.out, r#"<circle {centre} r="8" fill="none" stroke="{CAVEAT}" stroke-width="1.5"/>"#);
        }
        let (dx, dy, anchor) = if is_baseline { (-9.0, 17.0, "end") } else { (9.0, -9.0, "start") };
        let is_clear = |&(left, top): &(f64, f64)| (left - x - dx).abs() > LABEL.0 || (top - y - dy).abs() > LABEL.1;
        if let Some(conc) = mark.label.filter(|_| self.labels.iter().all(is_clear)) {
            self.labels.push((x + dx, y + dy));
            append!(
                &mut self.out,
                r#"<text x="{x:.1}" y="{y:.1}" dx="{dx}" dy="{dy}" text-anchor="{anchor}" stroke="none" font-size="11">{conc}</text>"#
            );
        }
        let size = if mark.is_on_line { r#"r="4""# } else { r#"r="3" opacity="0.4""# };
        let hollow = if is_baseline { r##" fill="#fff""## } else { "" };
        let details: Vec<String> = mark.details.iter().map(|line| html(line)).collect();
        append!(
            &mut self.out,
            r#"<circle class="mark" {centre} {size} stroke-width="1.5"{hollow}><title>{}</title></circle>"#,
            details.join("\n")
        );
    }
}

fn tick_label(value: f64) -> String {
    if value >= 10_000.0 && value % 1000.0 == 0.0 { format!("{}k", number(value / 1000.0)) } else { number(value) }
}
