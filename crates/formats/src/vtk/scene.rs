//! What goes into one file: a mesh of one step, and the variables that are on it.

use fieldpack_dataset::{Dataset, Field, Grid, Mesh, Placement, locators};
use fieldpack_runtime::{Error, Result, bail, ensure, error};

use super::{
    array::{DataArray, Note, NoteValue, can_be_viewed, notes_of, viewable},
    file::{Content, FileLayout, Geometry, Kind},
    rows::CellType,
    samples::{Axes, Dimension, Samples},
    voxels::Voxels,
};

/// Two grids are the same if their corners are within this fraction of a cell of each other.
const GRID_TOLERANCE: f64 = 1e-3;

/// What is asked of a file.
#[derive(Clone, Debug, Default)]
pub struct SceneOptions {
    /// `None` takes the kind that suits the variables.
    pub kind: Option<Kind>,
    /// The variables that the user has named. It is an error if one cannot be written.
    pub named: Vec<String>,
    /// The level on whose grid refined variables are written, in place of their leaves.
    pub level: Option<usize>,
    /// Whether values are written as they are stored, and not as physical ones with NaN.
    pub stored: bool,
    /// The dimension of which the step is one index, if its arrays still have that.
    pub time_dim: Option<String>,
}

/// A variable that a file lacks.
pub struct LeftOut {
    /// Its name.
    pub name: String,
    /// Why, as a clause that is the same for all variables of its sort.
    pub reason: String,
}

/// A mesh and the variables on it, for one file.
pub struct Scene<'a> {
    /// The kind of file.
    pub kind: Kind,
    /// The variables that were offered, but do not go into it.
    pub left_out: Vec<LeftOut>,
    step: &'a Dataset,
    support: Support,
    /// There is at least one.
    fields: Vec<Field>,
    options: &'a SceneOptions,
}

/// What a variable has its values on.
#[derive(Clone, PartialEq)]
enum Support {
    /// Those of the dataset's refined mesh.
    Leaves,
    Grid(Grid),
    /// The dimensions along x, y and z of an array that is on no mesh.
    Samples([Option<Dimension>; 3]),
    /// The mesh of this name.
    Triangles(String),
}

/// Which variable chooses the mesh: the one with the greatest. The first field counts the most.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Claim {
    is_named: bool,
    standing: Standing,
    /// Of arrays on no mesh, that with the most points goes first.
    point_count: usize,
}

/// From the variables that a user is least likely to mean to those that are most likely meant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Standing {
    Coordinate,
    Surface,
    /// Its finest grid may be thousands of times as large as its leaves.
    RefinedWithoutLevel,
    Array,
    Uniform,
    Refined,
}

/// A variable that the kind of file can hold.
struct Candidate {
    field: Field,
    support: Support,
    claim: Claim,
}

impl<'a> Scene<'a> {
    /// Chooses among `fields`, which are variables of `step`.
    pub fn choose(
        step: &'a Dataset,
        fields: Vec<Field>,
        options: &'a SceneOptions,
    ) -> Result<Self> {
        ensure!(
            options.level.is_none() || matches!(options.kind, None | Some(Kind::Image)),
            Usage,
            "--level gives a uniform grid, which goes in a .vti"
        );
        let coordinates = locators(step);
        let is_named = |field: &Field| options.named.contains(&field.name);
        let mut candidates = Vec::new();
        let mut left_out = Vec::new();
        let mut leave_out = |field: &Field, reason: &str| {
            let name = field.name.clone();
            ensure!(
                !is_named(field),
                Usage,
                "{name} cannot be written, since {reason}"
            );
            // The mesh stands for its coordinates, so they are not missed.
            if !coordinates.contains_key(&*name) {
                left_out.push(LeftOut {
                    name,
                    reason: reason.into(),
                });
            }
            Ok(())
        };

        for field in fields {
            let is_coordinate = coordinates.contains_key(&*field.name);
            match Candidate::of(step, &field, options, is_coordinate)? {
                Ok(candidate) => candidates.push(candidate),
                Err(reason) => leave_out(&field, reason)?,
            }
        }
        // Of equal claims, the first wins.
        let Some(leader) = candidates
            .iter()
            .rev()
            .max_by_key(|candidate| candidate.claim)
        else {
            return Err(nothing_to_write(&left_out));
        };
        let support = leader.support.clone();
        let leading_claim = leader.claim;
        let other_mesh = format!(
            "a file has one mesh, here that of {}: choose another with --var",
            leader.field.name
        );

        let mut fields = Vec::new();
        for Candidate {
            field,
            support: other,
            claim,
        } in candidates
        {
            let lacks_level = claim.standing == Standing::RefinedWithoutLevel && !claim.is_named;
            if lacks_level && leading_claim.standing != claim.standing {
                leave_out(&field, "refined variables need a .vtu, or --level")?;
            } else if support.is_same_as(&other) {
                fields.push(field);
            } else {
                leave_out(&field, &other_mesh)?;
            }
        }
        let mut scene = Self {
            kind: Kind::Image,
            left_out,
            step,
            support,
            fields,
            options,
        };
        scene.kind = match options.kind {
            Some(kind) => kind,
            None => scene.suitable_kind()?,
        };
        Ok(scene)
    }

    fn suitable_kind(&self) -> Result<Kind> {
        Ok(match self.support {
            Support::Leaves | Support::Triangles(_) => Kind::Unstructured,
            Support::Grid(_) => Kind::Image,
            Support::Samples(_) => self.samples()?.simplest_kind(),
        })
    }

    /// The variables that go into the file.
    pub fn fields(&self) -> &[Field] {
        &self.fields
    }

    /// The parts of the file, which notes the step's `time` if that is known.
    pub fn layout(&self, time: Option<f64>) -> Result<FileLayout> {
        let mut content = match &self.support {
            Support::Leaves => self.of_leaves()?,
            Support::Grid(grid) => self.of_grid(grid),
            Support::Samples(_) => self.of_samples()?,
            Support::Triangles(mesh) => self.of_triangles(mesh)?,
        };
        if let Some(time) = time.filter(|time| time.is_finite()) {
            // These are the names that ParaView and VisIt look for.
            for name in ["TimeValue", "TIME"] {
                let value = NoteValue::Number(time);
                content.notes.push(Note {
                    name: name.into(),
                    value,
                });
            }
        }
        content.notes.extend(self.fields.iter().flat_map(notes_of));
        FileLayout::of(content)
    }

    fn of_leaves(&self) -> Result<Content> {
        let mesh = self.fields[0].refined_mesh()?;
        let Voxels {
            points,
            connectivity,
        } = Voxels::of(mesh)?;
        let mut content = Content::new(unstructured(points, connectivity, CellType::VOXEL));
        content.cell_data = self
            .fields
            .iter()
            .cloned()
            .map(DataArray::of_leaves)
            .collect();
        Ok(content)
    }

    fn of_grid(&self, grid: &Grid) -> Content {
        let mut content = Content::new(Geometry::Image {
            point_counts: grid.shape.map(|cell_count| cell_count + 1),
            origin: grid.low,
            spacing: grid.spacing(),
        });
        content.cell_data = self
            .fields
            .iter()
            .cloned()
            .map(DataArray::of_grid)
            .collect();
        content
    }

    fn of_samples(&self) -> Result<Content> {
        let samples = self.samples()?;
        let mut content = Content::new(match self.kind {
            Kind::Rectilinear => samples.as_rectilinear(),
            _ => samples.as_image()?,
        });
        for field in &self.fields {
            content
                .point_data
                .push(samples.array(field.clone(), &self.axes_of(field))?);
        }
        Ok(content)
    }

    fn samples(&self) -> Result<Samples> {
        let field = &self.fields[0];
        Samples::of(self.step, field, &self.axes_of(field))
    }

    fn axes_of(&self, field: &Field) -> Axes {
        Axes::of(field, self.options.time_dim.as_deref()).expect("it was chosen by its axes")
    }

    fn of_triangles(&self, mesh: &str) -> Result<Content> {
        let Mesh::Triangles { nodes, corners } = self.step.mesh(mesh)? else {
            bail!(Usage, "{mesh} is not a mesh of triangles");
        };
        let geometry = unstructured(*nodes.clone(), *corners.clone(), CellType::TRIANGLE);
        let mut content = Content::new(geometry);
        for field in &self.fields {
            let data = if has_rows_of(field, nodes) {
                &mut content.point_data
            } else {
                &mut content.cell_data
            };
            data.push(DataArray::of_rows(field.clone()));
        }
        Ok(content)
    }
}

/// Cells of one type. `points` has a row for each point, and `connectivity` one for each cell.
fn unstructured(points: Field, mut connectivity: Field, cell_type: CellType) -> Geometry {
    let cell_count = connectivity.shape()[0];
    connectivity.name = "connectivity".into();
    let cells = [
        connectivity,
        cell_type.offsets(cell_count),
        cell_type.types(cell_count),
    ];
    Geometry::Unstructured {
        point_count: points.shape()[0],
        cell_count,
        points: Box::new(DataArray::of_rows(points)),
        cells: cells.map(DataArray::of_numbers).into(),
    }
}

fn has_rows_of(field: &Field, table: &Field) -> bool {
    field.dims().first() == table.dims().first() && field.shape().first() == table.shape().first()
}

fn nothing_to_write(left_out: &[LeftOut]) -> Error {
    match left_out.first() {
        Some(LeftOut { name, reason }) => {
            error!(
                Usage,
                "no variable can be written: {name} is left out, since {reason}"
            )
        }
        None => error!(Usage, "no variable is on a mesh or a grid"),
    }
}

impl Support {
    /// What `field` is on, if that is anything that VTK has.
    fn of(step: &Dataset, field: &Field, options: &SceneOptions) -> Result<Option<Self>> {
        let mesh = field
            .mesh
            .as_ref()
            .and_then(|name| step.meshes.get_key_value(name));
        if let Some((name, Mesh::Triangles { nodes, corners })) = mesh {
            let is_on_it = has_rows_of(field, nodes) || has_rows_of(field, corners);
            return Ok(is_on_it.then(|| Self::Triangles(name.clone())));
        }
        let wants_grid = options.level.is_some() || options.kind == Some(Kind::Image);
        Ok(match field.placement() {
            Placement::Refined(_) if !wants_grid => Some(Self::Leaves),
            Placement::Refined(_) | Placement::Uniform(..) => Some(Self::Grid(field.grid()?)),
            _ => {
                let axes = Axes::of(field, options.time_dim.as_deref());
                axes.map(|axes| Self::Samples(axes.dimensions(field)))
            }
        })
    }

    /// Why a `kind` of file cannot hold it, if it cannot.
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        match (self, kind) {
            (Self::Leaves | Self::Triangles(_), Kind::Unstructured)
            | (Self::Grid(_) | Self::Samples(_), Kind::Image)
            | (Self::Samples(_), Kind::Rectilinear) => None,
            (Self::Leaves, _) => Some("refined variables need a .vtu"),
            (Self::Triangles(_), _) => Some("triangles need a .vtu"),
            (Self::Grid(_), _) => Some("a uniform grid needs a .vti"),
            (Self::Samples(_), _) => Some("an array on no mesh needs a .vti or a .vtr"),
        }
    }

    /// A file gives each of its grids' corners on its own, so equal grids may differ by rounding.
    fn is_same_as(&self, other: &Self) -> bool {
        let (Self::Grid(grid), Self::Grid(other_grid)) = (self, other) else {
            return self == other;
        };
        let spacing = grid.spacing();
        let agrees = |axis: usize| {
            let low_gap = (grid.low[axis] - other_grid.low[axis]).abs();
            let high_gap = (grid.high[axis] - other_grid.high[axis]).abs();
            low_gap.max(high_gap) <= GRID_TOLERANCE * spacing[axis]
        };
        grid.shape == other_grid.shape && (0..3).all(agrees)
    }

    fn sample_count(&self) -> usize {
        match self {
            Self::Samples(dimensions) => dimensions
                .iter()
                .flatten()
                .map(|(_, length)| length)
                .product(),
            _ => 0,
        }
    }
}

impl Candidate {
    /// The inner error is the reason why the variable is none.
    fn of(
        step: &Dataset,
        field: &Field,
        options: &SceneOptions,
        is_coordinate: bool,
    ) -> Result<Result<Self, &'static str>> {
        if !can_be_viewed(field) {
            return Ok(Err("VTK's arrays hold only integers and real floats"));
        }
        let is_refined = matches!(field.placement(), Placement::Refined(_));
        let mut field = viewable(field, options.stored)?;
        if let Some(level) = options.level.filter(|_| is_refined) {
            field = field.exported_at_level(level)?;
        }
        let Some(support) = Support::of(step, &field, options)? else {
            return Ok(Err("a grid has one to three dimensions"));
        };
        if let Some(reason) = options.kind.and_then(|kind| support.objection(kind)) {
            return Ok(Err(reason));
        }
        let standing = match support {
            Support::Leaves => Standing::Refined,
            Support::Grid(_) if !is_refined => Standing::Uniform,
            Support::Grid(_) if options.level.is_some() => Standing::Refined,
            Support::Grid(_) => Standing::RefinedWithoutLevel,
            Support::Samples(_) if is_coordinate => Standing::Coordinate,
            Support::Samples(_) => Standing::Array,
            Support::Triangles(_) => Standing::Surface,
        };
        let claim = Claim {
            is_named: options.named.contains(&field.name),
            standing,
            point_count: support.sample_count(),
        };
        Ok(Ok(Self {
            field,
            support,
            claim,
        }))
    }
}
