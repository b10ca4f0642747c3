//! Copies and splits of views in random layouts, against element-by-element definitions.

use fastrand::Rng;
use fieldpack_array::{Array, DataType, Layout, Region, View, ViewMut};

/// Random bytes, and a layout within them whose axes are shuffled, padded, stepped and reversed.
struct RandomArray {
    memory: Array,
    layout: Layout,
}

impl RandomArray {
    fn new(random: &mut Rng, data_type: DataType, shape: &[usize]) -> Self {
        let mut axes: Vec<usize> = (0..shape.len()).collect();
        random.shuffle(&mut axes);
        let mut steps = Vec::new();
        let mut spanned_shape = Vec::new();
        let mut padded_shape = Vec::new();
        for length in shape {
            let step: isize = random.choice([1, 1, 1, 1, 1, 2, -1]).unwrap();
            let padding = random.choice([0, 0, 0, 1]).unwrap();
            steps.push(step);
            spanned_shape.push(length * step.unsigned_abs());
            padded_shape.push(length * step.unsigned_abs() + padding);
        }

        let mut memory = Array::zeros_in(data_type, &padded_shape, &axes).unwrap();
        random.fill(memory.bytes_mut());
        let mut layout = memory.layout().region(&Region::whole(&spanned_shape));
        for (axis, step) in steps.into_iter().enumerate() {
            layout = layout.stepped(axis, step);
        }
        Self { memory, layout }
    }

    fn view(&self) -> View<'_> {
        View::new(self.memory.bytes(), self.layout.clone())
    }

    fn view_mut(&mut self) -> ViewMut<'_> {
        ViewMut::new(self.memory.bytes_mut(), self.layout.clone())
    }
}

fn random_type(random: &mut Rng) -> DataType {
    let types = [
        DataType::U8,
        DataType::F16,
        DataType::F32,
        DataType::F32,
        DataType::I64,
        DataType::Complex128,
    ];
    random.choice(types).unwrap()
}

fn random_shape(random: &mut Rng) -> Vec<usize> {
    const LENGTH_LIMIT_BY_RANK: [usize; 5] = [1, 200, 60, 36, 7];
    let rank = random.usize(..LENGTH_LIMIT_BY_RANK.len());
    let lengths = 1..LENGTH_LIMIT_BY_RANK[rank];
    let mut shape: Vec<usize> = (0..rank).map(|_| random.usize(lengths.clone())).collect();
    // Vectors on a grid have a path of their own.
    if rank == 2 && random.bool() {
        shape.push(random.usize(2..7));
    }
    shape
}

/// All the memory of `destination` after `source` is copied into it, one element at a time.
fn copied_by_element(source: &View, destination: &View) -> Vec<u8> {
    let size = source.layout().data_type.size();
    let mut memory = destination.bytes().to_vec();
    for index in Region::whole(&source.layout().shape).indices() {
        let from = source.layout().place(&index) * size;
        let to = destination.layout().place(&index) * size;
        memory[to..to + size].copy_from_slice(&source.bytes()[from..from + size]);
    }
    memory
}

#[test]
fn a_copy_moves_each_element_and_nothing_else() {
    for seed in 0..3000 {
        let mut random = Rng::with_seed(seed);
        let data_type = random_type(&mut random);
        let shape = random_shape(&mut random);
        let source = RandomArray::new(&mut random, data_type, &shape);
        let mut destination = RandomArray::new(&mut random, data_type, &shape);

        let expected = copied_by_element(&source.view(), &destination.view());
        destination.view_mut().copy_from(&source.view());
        assert!(destination.memory.bytes() == expected, "seed {seed}");
    }
}

#[test]
fn a_source_may_repeat_along_an_axis() {
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let data_type = random_type(&mut random);
        let shape = random_shape(&mut random);
        let mut source = RandomArray::new(&mut random, data_type, &shape);
        let new_axis = random.usize(..=shape.len());
        source.layout = source.layout.repeated(new_axis, random.usize(1..5));
        let mut destination = RandomArray::new(&mut random, data_type, &source.layout.shape);

        let expected = copied_by_element(&source.view(), &destination.view());
        destination.view_mut().copy_from(&source.view());
        assert!(destination.memory.bytes() == expected, "seed {seed}");
    }
}

#[test]
fn split_parts_cover_the_view() {
    let mut separable_count = 0;
    for seed in 0..500 {
        let mut random = Rng::with_seed(seed);
        let shape: Vec<usize> = (0..3).map(|_| random.usize(1..6)).collect();
        let mut array = RandomArray::new(&mut random, DataType::U8, &shape);
        let mut rest = array.view_mut();
        let Some(axis) = rest.separable_axis() else {
            continue;
        };
        separable_count += 1;
        for slab in 0..shape[axis] {
            rest.split_off(axis, 1).fill(&[slab as u8]);
        }
        for index in Region::whole(&shape).indices() {
            let element = array.memory.bytes()[array.layout.place(&index)];
            assert_eq!(usize::from(element), index[axis], "seed {seed}");
        }
    }
    assert!(separable_count > 300);
}
