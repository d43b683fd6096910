//! The experiment's figures as bars: a band for each network, and in it a panel for each measure.

use std::fmt::Write;

use crate::placing::{MEASURES, Row};

/// Told apart also by those who confuse red and green.
const MODES: [(&str, &str); 2] =
    [("hop: every switch checks", "#0072b2"), ("edge: the last switch checks", "#e69f00")];
const LABELS: usize = 110;
const PANEL: usize = 135;
const LONGEST_BAR: f64 = 95.0;
const BAR: usize = 9;
const ROW: usize = 2 * BAR + 6;
const LINE: usize = 22;

pub fn svg(networks: &[(&str, Vec<Row>)]) -> String {
    let (mut body, mut y) = (String::new(), LINE);
    let mut put = |element: String| writeln!(body, "{element}").unwrap();
    let text = |x: usize, y: usize, style: &str, words: &str| {
        format!(r#"<text x="{x}" y="{y}"{style}>{words}</text>"#)
    };
    let bar = |x: usize, y: usize, width: f64, colour: &str| {
        format!(r#"<rect x="{x}" y="{y}" width="{width:.1}" height="{BAR}" fill="{colour}"/>"#)
    };
    for ((label, colour), x) in MODES.into_iter().zip([LABELS, LABELS + 3 * PANEL / 2]) {
        put(bar(x, y - BAR, 18.0, colour) + &text(x + 24, y, "", label));
    }
    put(text(
        LABELS + 3 * PANEL + 20,
        y,
        "",
        "CPU, throughput and latency: the unlinked program is 1",
    ));
    let all = || networks.iter().flat_map(|(_, rows)| rows).flat_map(|row| row.figures);
    for (title, rows) in networks {
        put(text(8, y + LINE + 8, r#" font-weight="bold" font-size="13""#, title));
        y += 2 * LINE + 8;
        for (number, row) in rows.iter().enumerate() {
            put(text(LABELS - 8, y + number * ROW + BAR + 12, r#" text-anchor="end""#, row.name));
        }
        for (at, measure) in MEASURES.iter().enumerate() {
            let x = LABELS + at * PANEL;
            let most = all().map(|figures| figures[at]).fold(0.0, f64::max);
            put(text(x, y, r#" font-weight="bold""#, measure.title));
            for (number, row) in rows.iter().enumerate() {
                for (mode, (_, colour)) in MODES.into_iter().enumerate() {
                    let (figure, top) = (row.figures[mode][at], y + 8 + number * ROW + mode * BAR);
                    let (width, shown) =
                        (LONGEST_BAR * figure / most, format!("{figure:.0$}", measure.decimals));
                    put(bar(x, top, width, colour)
                        + &text(
                            x + width as usize + 4,
                            top + BAR - 1,
                            r#" font-size="9""#,
                            &shown,
                        ));
                }
            }
        }
        y += rows.len() * ROW;
    }
    let (width, height) = (LABELS + MEASURES.len() * PANEL, y + LINE);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="11">
<title>Per-hop against last-hop checking</title>
<rect width="{width}" height="{height}" fill="white"/>
{body}</svg>
"#
    )
}
