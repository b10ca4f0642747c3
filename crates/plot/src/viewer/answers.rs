//! What the page can ask, and the JSON of each answer. Positions are in the units that are shown.

#[cfg(test)]
mod tests;

use base64::{Engine, prelude::BASE64_STANDARD};
use fieldpack::{
    Dataset, Field, Point, Region, Result,
    dataset::Placement,
    support::{bail, error},
};
use serde::{Serialize, Serializer};

use super::query::Query;
use crate::{
    axis::{Axis, axes_of_field},
    colours::{ColourMap, Colours, Rgb, encode_png},
    cut::Keep,
    figure::{ALLOWED_SIDES, Plot, Spot, Subject},
    geometry::{Interval, Size},
    quantity::{field_label, times},
    scale::Scale,
    section::{Domain, Plane, Span},
    ticks::ticks,
    triangles::Triangles,
};

const MAX_BAR_TICKS: usize = 8;

/// The JSON of the answer that is called `name`. `query` is what follows the `?` of the address.
pub(super) fn answer(dataset: &Dataset, name: &str, query: &str) -> Result<String> {
    let query = Query::parse(query)?;
    match name {
        "dataset" => to_json(&DatasetAnswer::new(dataset)),
        "variable" => to_json(&VariableAnswer::new(dataset, &query)?),
        "slice" => to_json(&SliceAnswer::new(dataset, &query)?),
        "value" => to_json(&ValueAnswer::new(dataset, &query)?),
        "plot" => to_json(&FigureAnswer::new(dataset, &query, Subject::Slice)?),
        "vdf" => to_json(&FigureAnswer::of_nearest_distribution(dataset, &query)?),
        _ => bail!(UnknownName, "there is no such page"),
    }
}

fn to_json(answer: &impl Serialize) -> Result<String> {
    serde_json::to_string(answer).map_err(|cause| error!(Io, "the answer has no JSON: {cause}"))
}

/// What there is to choose from.
#[derive(Serialize)]
struct DatasetAnswer<'a> {
    name: &'a str,
    /// The time of each step, in a series.
    times: Option<&'a [f64]>,
    variables: Vec<&'a str>,
    derived: Vec<&'a str>,
    /// The variable to show at the start.
    first: Option<&'a str>,
    /// The populations that have any distribution.
    populations: Vec<&'a str>,
    scales: Vec<&'static str>,
    maps: Vec<&'static str>,
}

impl<'a> DatasetAnswer<'a> {
    fn new(dataset: &'a Dataset) -> Self {
        let names = |fields: &'a [Field]| fields.iter().map(|field| field.name.as_str()).collect();
        let populations = dataset
            .populations
            .iter()
            .filter(|population| population.cell_count > 0)
            .map(|population| population.name.as_str());
        Self {
            name: &dataset.name,
            times: times(dataset),
            variables: names(&dataset.fields),
            derived: names(&dataset.derived),
            first: first_to_show(&dataset.fields).map(|field| field.name.as_str()),
            populations: populations.collect(),
            scales: Scale::ALL.map(Scale::name).into(),
            maps: ColourMap::ALL.map(ColourMap::name).into(),
        }
    }
}

/// The first density, or else the first field that gives a map, or else a graph.
fn first_to_show(fields: &[Field]) -> Option<&Field> {
    let preference = |field: &&Field| {
        let is_density = field.name.ends_with("vg_rho");
        let axes_to_show = field.shape().len().min(2);
        (is_density, axes_to_show)
    };
    // `max_by_key` takes the last of equals.
    fields.iter().rev().max_by_key(preference)
}

/// How one variable can be shown.
#[derive(Serialize)]
struct VariableAnswer {
    /// All axes but that of the components.
    axes: Vec<AxisAnswer>,
    components: usize,
    /// Whether the axes are x, y and z.
    spatial: bool,
    ionosphere: bool,
}

#[derive(Serialize)]
struct AxisAnswer {
    name: String,
    low: f64,
    high: f64,
    cells: usize,
    units: String,
}

impl VariableAnswer {
    fn new(dataset: &Dataset, query: &Query) -> Result<Self> {
        let step = dataset.step(query.step)?;
        let field = query.quantity()?.field(dataset, query.step)?;
        let axes = axes_of_field(&step, &field)?;
        Ok(Self {
            axes: axes.into_iter().map(AxisAnswer::new).collect(),
            components: field.components(),
            spatial: Domain::of(&field) == Domain::Space,
            ionosphere: Triangles::under(&field, &step).is_some(),
        })
    }
}

impl AxisAnswer {
    fn new(axis: Axis) -> Self {
        let Interval { low, high } = axis.units.show(axis.extent);
        Self {
            name: axis.name,
            low,
            high,
            cells: axis.cell_count,
            units: axis.units.name,
        }
    }
}

/// The scalar field that a query chooses, and its cell at the query's position.
struct ChosenCell {
    field: Field,
    /// A span of one cell for each dimension.
    spans: Vec<Span>,
}

impl ChosenCell {
    fn new(dataset: &Dataset, query: &Query) -> Result<Self> {
        let quantity = query.quantity()?;
        let field = quantity.scalar_of(&quantity.centred_field(dataset, query.step)?)?;
        let step = dataset.step(query.step)?;
        let axes = axes_of_field(&step, &field)?;
        let positions = query.positions(axes.len())?;
        let mut spans: Vec<Span> = axes.into_iter().map(Span::whole).collect();
        for (span, position) in spans.iter_mut().zip(positions) {
            span.cut(Keep::At(position * span.axis.units.size))?;
        }
        Ok(Self { field, spans })
    }

    /// The cell's centre, in metres. It fails if the field is not in space.
    fn centre(&self) -> Result<Point> {
        self.field.grid()?;
        let centre = |span: &Span| span.axis.centre(span.cells.start);
        Ok(std::array::from_fn(|axis| centre(&self.spans[axis])))
    }
}

/// A plane with one pixel for each cell that was read. The page scales it, and draws its axes.
#[derive(Serialize)]
struct SliceAnswer {
    picture: DataUrl,
    /// The picture's edges, which are faces of cells: `[[left, right], [bottom, top]]`.
    window: [[f64; 2]; 2],
    /// The colour bar's label.
    label: String,
    /// The colour bar, one pixel wide.
    bar: DataUrl,
    ticks: Vec<BarTick>,
    /// With this scale, `min` and `max`, another request gets the same colours.
    scale: &'static str,
    min: f64,
    max: f64,
}

/// A tick of the colour bar. Its JSON is `[fraction, label]`.
struct BarTick {
    /// From 0 at the bottom to 1 at the top.
    fraction: f64,
    label: String,
}

impl Serialize for BarTick {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.fraction, &self.label).serialize(serializer)
    }
}

impl SliceAnswer {
    fn new(dataset: &Dataset, query: &Query) -> Result<Self> {
        let ChosenCell { field, spans } = ChosenCell::new(dataset, query)?;
        let plane = plane_in_window(spans, query)?;
        let image = plane.read(&field, query.size()?)?;
        let colours = Colours::fitting(&image.values, query.colours()?)?;

        let rows_from_top = image.values.chunks(image.size.width).rev();
        let pixels: Vec<Rgb> = rows_from_top
            .flatten()
            .map(|&value| colours.of_value(value))
            .collect();
        let bar: Vec<Rgb> = colours.shades.into_iter().rev().collect();
        let ruler = colours.ruler;
        let ticks = ticks(&ruler, MAX_BAR_TICKS)
            .into_iter()
            .map(|tick| BarTick {
                fraction: ruler.fraction(tick.value),
                label: tick.label,
            });
        let edges = [plane.horizontal(), plane.vertical()].map(Span::shown_edges);
        Ok(Self {
            picture: DataUrl::of_png(&encode_png(&pixels, image.size)?),
            window: edges.map(|edges| [edges.low, edges.high]),
            label: field_label(&field),
            bar: DataUrl::of_png(&encode_png(&bar, Size::new(1, bar.len()))?),
            ticks: ticks.collect(),
            scale: ruler.scale.name(),
            min: ruler.limits().low,
            max: ruler.limits().high,
        })
    }
}

/// Widens the spans of one cell to the query's window.
fn plane_in_window(mut spans: Vec<Span>, query: &Query) -> Result<Plane> {
    let window = query.window(spans.len())?;
    for side in [&window.across, &window.up] {
        let span = &mut spans[side.dimension];
        let edges = side.edges.map(|edge| edge * span.axis.units.size);
        span.cut(Keep::Within(edges))?;
    }
    Ok(Plane {
        spans,
        across: window.across.dimension,
        up: window.up.dimension,
    })
}

/// The value of one cell.
#[derive(Serialize)]
struct ValueAnswer {
    /// A number, or the name of one that JSON lacks, such as `"NaN"`.
    value: serde_json::Value,
    /// The field's index along each axis.
    index: Vec<usize>,
    /// The cell's ID, on a refined mesh. It is text, since JavaScript would round a long one.
    cell: Option<String>,
}

impl ValueAnswer {
    fn new(dataset: &Dataset, query: &Query) -> Result<Self> {
        let chosen = ChosenCell::new(dataset, query)?;
        let index: Vec<usize> = chosen.spans.iter().map(Span::first_index).collect();
        let region: Region = index.iter().map(|&start| start..start + 1).collect();
        let value = chosen.field.read(&region)?.to_f64()[0];
        let id = match chosen.field.placement() {
            Placement::Refined(variable) => variable.mesh.cells_at(&[chosen.centre()?])?.pop(),
            _ => None,
        };
        Ok(Self {
            value: fieldpack::dataset::number(value),
            index,
            cell: id.map(|id| id.to_string()),
        })
    }
}

/// A whole figure, for what the page cannot draw itself: graphs, the ionosphere and distributions.
#[derive(Serialize)]
struct FigureAnswer {
    picture: DataUrl,
}

impl FigureAnswer {
    fn new(dataset: &Dataset, query: &Query, subject: Subject) -> Result<Self> {
        let size = query.size()?.map(|side| side.max(*ALLOWED_SIDES.start()));
        let plot = Plot {
            subject,
            quantity: query.quantity()?,
            step: Some(query.step),
            colours: query.colours()?,
            hemisphere: query.hemisphere()?,
            size: Some(size),
            ..Plot::default()
        };
        Ok(Self {
            picture: DataUrl::of_png(&plot.png(dataset)?),
        })
    }

    fn of_nearest_distribution(dataset: &Dataset, query: &Query) -> Result<Self> {
        let centre = ChosenCell::new(dataset, query)?.centre()?;
        let distribution = query.distribution(Spot::Near(centre));
        Self::new(dataset, query, Subject::Distribution(distribution))
    }
}

/// A file as an address that holds it whole, which the page can give to an image.
#[derive(Serialize)]
struct DataUrl(String);

impl DataUrl {
    fn of_png(file: &[u8]) -> Self {
        let base64 = BASE64_STANDARD.encode(file);
        Self(format!("data:image/png;base64,{base64}"))
    }
}
