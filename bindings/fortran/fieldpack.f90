!> fieldpack for Fortran 2018. Arrays are indexed (x, y, z), and then by component, from 1.
!>
!> As with Fortran's own statements, a failure stops the program unless `stat` is present. Then
!> `stat` is not 0, and `fp_message()` says why.
!>
!> `options` are those of the command, as in `[character(32) :: 'codec=zstd', 'threads=4']`.
module fieldpack
   use fieldpack_c
   implicit none
   private
   public :: fp_grid, fp_moments, fp_error_stats, fp_message, fp_zoom
   public :: fp_float32, fp_float64, fp_int32
   public :: fp_store, fp_pack_each, fp_verify, fp_compress, fp_decompress

   !> How values between samples are found.
   integer(c_int32_t), parameter, public :: fp_cellwise = 0, fp_linear = 1
   !> ZFP's modes.
   integer(c_int32_t), parameter, public :: fp_reversible = 0, fp_accuracy = 1, fp_rate = 2, &
                                            fp_precision = 3
   !> Some values of `stat`. fieldpack.h has them all.
   integer, parameter, public :: fp_usage = 1, fp_not_found = 2, fp_exists = 3, fp_damaged = 5, &
                                 fp_unknown_name = 7, fp_out_of_range = 8

   !> A file, a store or a series.
   type, public :: fp_dataset
      type(c_ptr), private :: handle = c_null_ptr
   contains
      procedure :: open => dataset_open, close => dataset_close, step => dataset_step
      procedure :: step_count, variable_count, population_count
      procedure :: variable_name, population_name
      procedure :: parameter => dataset_parameter, attribute => dataset_attribute
      procedure :: grid => dataset_grid, field => dataset_field, pack => dataset_pack, error_stats
      procedure :: velocity_grid, nearest_vdf_cell, vdf => dataset_vdf, unpack => dataset_unpack
   end type

   !> An array that is read only when asked.
   type, public :: fp_field
      type(c_ptr), private :: handle = c_null_ptr
   contains
      procedure :: close => field_close, shape => field_shape, grid => field_grid
      procedure :: at_level => field_at_level, resample => field_resample, at => field_at
      procedure :: physical => field_physical
      procedure, private :: read_32, read_64, read_many_32, read_many_64
      generic :: read => read_32, read_64
      generic :: read_many => read_many_32, read_many_64
   end type

   !> How many files of a tree have a new store, had one that was up to date, are not to be packed,
   !> and failed. The report has a line for each file and each warning.
   type, public :: fp_packed_tree
      integer :: packed = 0, done = 0, passed_over = 0, failed = 0
      character(:), allocatable :: report
   end type

   !> The variables and attributes that a writer is to have.
   type, public :: fp_definition
      type(c_ptr), private :: handle = c_null_ptr
   contains
      procedure :: variable => define_variable, close => definition_close
      procedure, private :: define_text, define_number, define_numbers
      generic :: attribute => define_text, define_number, define_numbers
   end type

   !> One process's handle on a store that many write. Steps count from 1, as indices do.
   type, public :: fp_writer
      type(c_ptr), private :: handle = c_null_ptr
   contains
      procedure :: create => writer_create, open => writer_open, close => writer_close
      procedure :: step_count => writer_step_count, last_time, finish_step
      procedure, private :: put_32, put_64, put_integers
      generic :: put => put_32, put_64, put_integers
   end type

   !> Options as C takes them: pointers to strings, and then a null pointer.
   type :: option_list
      character(:, c_char), allocatable :: strings(:)
      type(c_ptr), allocatable :: pointers(:)
   end type

   !> Stores an array as Zarr, under the name "data".
   interface fp_store
      module procedure store_32, store_64
   end interface
   !> The ZFP stream of an array of 1 to 4 dimensions.
   interface fp_compress
      module procedure compress_32, compress_64
   end interface
   !> Fills an array that has the stream's type and shape.
   interface fp_decompress
      module procedure decompress_32, decompress_64
   end interface

contains

   !> The message of this thread's latest failure.
   function fp_message() result(message)
      character(:), allocatable :: message
      message = from_c(fp_last_error())
   end function

   !> A copy of a string that ends in a zero.
   function from_c(string) result(text)
      type(c_ptr), intent(in) :: string
      character(:), allocatable :: text
      character(kind=c_char), pointer :: letters(:)
      call c_f_pointer(string, letters, [strlen(string)])
      text = transfer(letters, repeat(' ', size(letters)))
   end function

   !> Passes a status on in `stat` or, without that, stops the program if it is a failure.
   subroutine report(status, stat)
      integer(c_int32_t), intent(in) :: status
      integer, optional, intent(out) :: stat
      if (present(stat)) then
         stat = status
      else if (status /= 0) then
         error stop 'fieldpack: '//fp_message()
      end if
   end subroutine

   !> A string without its trailing blanks, and with the zero that C expects.
   function to_c(text)
      character(*), intent(in) :: text
      character(len_trim(text) + 1, c_char) :: to_c
      to_c = trim(text)//c_null_char
   end function

   !> Makes the list of `options`, and of the options that `bound` and `overwrite` stand for.
   subroutine list_options(list, options, bound, overwrite)
      type(option_list), target, intent(out) :: list
      character(*), optional, intent(in) :: options(:), bound
      logical, optional, intent(in) :: overwrite
      integer :: longest, capacity, count, comma, i
      longest = len('overwrite')
      capacity = 3
      if (present(bound)) longest = max(longest, len(bound))
      if (present(options)) longest = max(longest, len(options))
      if (present(options)) capacity = capacity + size(options)
      allocate (character(longest + 1, c_char) :: list%strings(capacity))
      allocate (list%pointers(capacity + 1))
      list%pointers(:) = c_null_ptr

      count = 0
      if (present(bound)) then
         ! A floor, after its comma, is an option of its own.
         comma = index(bound, ',')
         if (comma > 0) call add(bound_as_option(bound(:comma - 1)))
         if (bound /= 'lossless') call add(bound_as_option(bound(comma + 1:)))
      end if
      if (present(overwrite)) then
         if (overwrite) call add('overwrite')
      end if
      if (present(options)) then
         do i = 1, size(options)
            call add(options(i))
         end do
      end if
   contains
      subroutine add(option)
         character(*), intent(in) :: option
         count = count + 1
         list%strings(count) = to_c(option)
         list%pointers(count) = c_loc(list%strings(count))
      end subroutine
   end subroutine

   !> Turns "abs:1e-3" into "abs=1e-3".
   function bound_as_option(bound) result(option)
      character(*), intent(in) :: bound
      character(len(bound)) :: option
      integer :: colon
      option = bound
      colon = index(option, ':')
      if (colon > 0) option(colon:colon) = '='
   end function

   integer(c_int32_t) function or_cellwise(method)
      integer(c_int32_t), optional, intent(in) :: method
      or_cellwise = fp_cellwise
      if (present(method)) or_cellwise = method
   end function

   !> What C needs to know of an array in Fortran's order.
   type(fp_array) function described(type, lengths) result(array)
      integer(c_int32_t), intent(in) :: type
      integer(c_size_t), intent(in) :: lengths(:)
      array%type = type
      array%rank = size(lengths)
      array%shape(:size(lengths)) = lengths
   end function

   !> Gives a handle its new value, and closes what it had. The new one may be made from the old.
   subroutine replace(handle, new, close)
      type(c_ptr), intent(inout) :: handle
      type(c_ptr), intent(in) :: new
      procedure(closer) :: close
      call close(handle)
      handle = new
   end subroutine

   !> Opens a file, a store or its URL, or a folder of VLSV files as a series.
   subroutine dataset_open(self, path, stat, options)
      class(fp_dataset), intent(inout) :: self
      character(*), intent(in) :: path
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      character(len_trim(path) + 1, c_char), target :: c_path
      type(option_list), target :: list
      call self%close()
      c_path = to_c(path)
      call list_options(list, options)
      call report(fp_open_with([c_loc(c_path)], 1_c_size_t, list%pointers, self%handle), stat)
   end subroutine

   subroutine dataset_close(self)
      class(fp_dataset), intent(inout) :: self
      call replace(self%handle, c_null_ptr, fp_close)
   end subroutine

   integer function step_count(self)
      class(fp_dataset), intent(in) :: self
      step_count = int(fp_step_count(self%handle))
   end function

   integer function variable_count(self)
      class(fp_dataset), intent(in) :: self
      variable_count = int(fp_variable_count(self%handle))
   end function

   integer function population_count(self)
      class(fp_dataset), intent(in) :: self
      population_count = int(fp_population_count(self%handle))
   end function

   !> One step of a series, without the time axis.
   subroutine dataset_step(self, index, step, stat)
      class(fp_dataset), intent(in) :: self
      integer, intent(in) :: index
      type(fp_dataset), intent(inout) :: step
      integer, optional, intent(out) :: stat
      type(c_ptr) :: new
      call report(fp_step(self%handle, index - 1_c_size_t, new), stat)
      call replace(step%handle, new, fp_close)
   end subroutine

   !> Asks `get` for the size of a name, and then for the name.
   function listed_name(handle, index, get) result(name)
      type(c_ptr), intent(in) :: handle
      integer, intent(in) :: index
      procedure(name_at) :: get
      character(:), allocatable :: name
      integer(c_size_t) :: size
      call report(get(handle, index - 1_c_size_t, capacity=0_c_size_t, size=size))
      allocate (character(size) :: name)
      call report(get(handle, index - 1_c_size_t, name, len(name, c_size_t), size))
      name = name(:size - 1)
   end function

   function variable_name(self, index) result(name)
      class(fp_dataset), intent(in) :: self
      integer, intent(in) :: index
      character(:), allocatable :: name
      name = listed_name(self%handle, index, fp_variable_name)
   end function

   function population_name(self, index) result(name)
      class(fp_dataset), intent(in) :: self
      integer, intent(in) :: index
      character(:), allocatable :: name
      name = listed_name(self%handle, index, fp_population_name)
   end function

   !> A parameter or attribute that is a number, such as "time".
   subroutine dataset_parameter(self, name, value, stat)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: name
      real(c_double), intent(out) :: value
      integer, optional, intent(out) :: stat
      call report(fp_parameter(self%handle, to_c(name), value), stat)
   end subroutine

   !> An attribute as text, such as "config_file".
   subroutine dataset_attribute(self, name, text, stat)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: name
      character(:), allocatable, intent(out) :: text
      integer, optional, intent(out) :: stat
      integer(c_size_t) :: size
      integer(c_int32_t) :: status
      status = fp_attribute(self%handle, to_c(name), capacity=0_c_size_t, size=size)
      if (status == 0) then
         allocate (character(size) :: text)
         status = fp_attribute(self%handle, to_c(name), text, len(text, c_size_t), size)
         text = text(:size - 1)
      end if
      call report(status, stat)
   end subroutine

   !> The grid of "fsgrid", or of level 0 of "SpatialGrid".
   subroutine dataset_grid(self, mesh, grid, stat)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: mesh
      type(fp_grid), intent(out) :: grid
      integer, optional, intent(out) :: stat
      call report(fp_mesh_grid(self%handle, to_c(mesh), grid), stat)
   end subroutine

   !> Multiplies the cells along each axis that has more than one.
   subroutine fp_zoom(grid, factor, stat)
      type(fp_grid), intent(inout) :: grid
      real(c_double), intent(in) :: factor
      integer, optional, intent(out) :: stat
      call report(fp_grid_zoom(grid, factor), stat)
   end subroutine

   !> A variable. A refined one is on its finest permitted grid.
   subroutine dataset_field(self, name, field, stat)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: name
      type(fp_field), intent(inout) :: field
      integer, optional, intent(out) :: stat
      call field%close()
      call report(fp_field_open(self%handle, to_c(name), field%handle), stat)
   end subroutine

   !> Stores the dataset as Zarr. `bound` is such as "abs:1e-3" or "rel-value:1e-3".
   subroutine dataset_pack(self, store, bound, overwrite, stat, options)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: store
      character(*), optional, intent(in) :: bound
      logical, optional, intent(in) :: overwrite
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      type(option_list), target :: list
      call list_options(list, options, bound, overwrite)
      call report(fp_pack_with(self%handle, to_c(store), list%pointers), stat)
   end subroutine

   !> Makes a store in `out_folder` for each file in `folder` and below it. It goes on after a bad
   !> file, and then fails as the first did.
   subroutine fp_pack_each(folder, out_folder, tree, stat, options)
      character(*), intent(in) :: folder, out_folder
      type(fp_packed_tree), optional, intent(out) :: tree
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      type(option_list), target :: list
      type(c_packed_tree) :: filled
      integer(c_int32_t) :: status
      call list_options(list, options)
      status = c_pack_each(to_c(folder), to_c(out_folder), list%pointers, filled)
      if (present(tree)) then
         tree%packed = int(filled%packed)
         tree%done = int(filled%done)
         tree%passed_over = int(filled%passed_over)
         tree%failed = int(filled%failed)
         tree%report = from_c(filled%report)
      end if
      call report(status, stat)
   end subroutine

   !> Writes it as the kind of file that `output` ends in.
   subroutine dataset_unpack(self, output, stat, options)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: output
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      type(option_list), target :: list
      call list_options(list, options)
      call report(fp_unpack(self%handle, to_c(output), list%pointers), stat)
   end subroutine

   !> Checks every byte of a store. With `against`, also checks that nothing of that is missing,
   !> and that every value is within its bound.
   subroutine fp_verify(store, against, stat, options)
      character(*), intent(in) :: store
      type(fp_dataset), optional, intent(in) :: against
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      type(option_list), target :: list
      type(c_ptr) :: source, no_step
      source = c_null_ptr
      if (present(against)) then
         source = against%handle
         ! C would take a closed dataset for none, and so pass a store that it has not compared.
         ! Any other call on it gives the usual error.
         if (.not. c_associated(source)) then
            call report(fp_step(source, 0_c_size_t, no_step), stat)
            return
         end if
      end if
      call list_options(list, options)
      call report(fp_verify_with(to_c(store), source, list%pointers), stat)
   end subroutine

   !> Verifies a store that was packed from this, and gives the errors of each of `variables`.
   subroutine error_stats(self, store, variables, stats, stat, options)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: store, variables(:)
      type(fp_error_stats), allocatable, intent(out) :: stats(:)
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      type(option_list), target :: list, names
      call list_options(list, options)
      call list_options(names, variables)
      allocate (stats(size(variables)))
      call report(fp_verify_stats(to_c(store), self%handle, list%pointers, names%pointers, stats), &
                  stat)
   end subroutine

   !> A population's velocity cells, and the cells along the edge of a block.
   subroutine velocity_grid(self, population, grid, block_width, stat)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: population
      type(fp_grid), intent(out) :: grid
      integer, optional, intent(out) :: block_width, stat
      integer(c_size_t) :: width
      width = 0
      call report(fp_velocity_mesh(self%handle, to_c(population), grid, width), stat)
      if (present(block_width)) block_width = int(width)
   end subroutine

   subroutine nearest_vdf_cell(self, population, point, cell, stat)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: population
      real(c_double), intent(in) :: point(3)
      integer(c_int64_t), intent(out) :: cell
      integer, optional, intent(out) :: stat
      call report(fp_vdf_nearest_cell(self%handle, to_c(population), point, cell), stat)
   end subroutine

   !> A cell's distribution as a field of (vx, vy, vz), on its own mesh or on `target`.
   subroutine dataset_vdf(self, population, cell, field, target, method, moments, stat)
      class(fp_dataset), intent(in) :: self
      character(*), intent(in) :: population
      integer(c_int64_t), intent(in) :: cell
      type(fp_field), intent(inout) :: field
      type(fp_grid), optional, intent(in) :: target
      integer(c_int32_t), optional, intent(in) :: method
      type(fp_moments), optional, intent(out) :: moments
      integer, optional, intent(out) :: stat
      type(c_ptr) :: vdf
      integer(c_int32_t) :: status
      call field%close()
      status = fp_vdf_open(self%handle, to_c(population), cell, vdf)
      if (status == 0) status = fp_vdf_field(vdf, target, or_cellwise(method), field%handle)
      if (status == 0 .and. present(moments)) status = fp_vdf_moments(vdf, moments)
      call fp_vdf_close(vdf)
      call report(status, stat)
   end subroutine

   subroutine field_close(self)
      class(fp_field), intent(inout) :: self
      call replace(self%handle, c_null_ptr, fp_field_close)
   end subroutine

   function field_shape(self) result(lengths)
      class(fp_field), intent(in) :: self
      integer(c_size_t), allocatable :: lengths(:)
      type(fp_array) :: array
      call report(fp_field_array(self%handle, array))
      lengths = array%shape(:array%rank)
   end function

   !> The grid that its x, y and z refer to.
   subroutine field_grid(self, grid, stat)
      class(fp_field), intent(in) :: self
      type(fp_grid), intent(out) :: grid
      integer, optional, intent(out) :: stat
      call report(fp_field_grid(self%handle, grid), stat)
   end subroutine

   !> Moves a refined variable to the grid of another level. The coarsest is 0.
   subroutine field_at_level(self, level, stat)
      class(fp_field), intent(inout) :: self
      integer, intent(in) :: level
      integer, optional, intent(out) :: stat
      type(c_ptr) :: new
      call report(fp_field_at_level(self%handle, int(level, c_size_t), new), stat)
      if (c_associated(new)) call replace(self%handle, new, fp_field_close)
   end subroutine

   !> Applies the scale and the offset of a variable that has them. Its fill values become NaN.
   subroutine field_physical(self, stat)
      class(fp_field), intent(inout) :: self
      integer, optional, intent(out) :: stat
      type(c_ptr) :: new
      call report(fp_field_physical(self%handle, new), stat)
      if (c_associated(new)) call replace(self%handle, new, fp_field_close)
   end subroutine

   !> Moves the field to another grid.
   subroutine field_resample(self, target, method, stat)
      class(fp_field), intent(inout) :: self
      type(fp_grid), intent(in) :: target
      integer(c_int32_t), optional, intent(in) :: method
      integer, optional, intent(out) :: stat
      type(c_ptr) :: new
      call report(fp_field_resample(self%handle, target, or_cellwise(method), new), stat)
      if (c_associated(new)) call replace(self%handle, new, fp_field_close)
   end subroutine

   !> Fills values(component, point) for points(3, point). A series has a column for each step's.
   subroutine field_at(self, points, values, method, stat)
      class(fp_field), intent(in) :: self
      real(c_double), contiguous, intent(in) :: points(:, :)
      real(c_double), contiguous, intent(out) :: values(:, :)
      integer(c_int32_t), optional, intent(in) :: method
      integer, optional, intent(out) :: stat
      call report(fp_field_at(self%handle, points, size(points, kind=c_size_t)/3, &
                              or_cellwise(method), values, size(values, kind=c_size_t)), stat)
   end subroutine

   !> The box from `first` to `last`, both included, for an array of `rank`. A box that cannot be
   !> read keeps a shape that is safe to allocate, and C then names the fault.
   subroutine plan_read(self, type, rank, first, last, start, array)
      class(fp_field), intent(in) :: self
      integer(c_int32_t), intent(in) :: type
      integer, intent(in) :: rank
      integer, optional, intent(in) :: first(:), last(:)
      integer(c_size_t), intent(out) :: start(32)
      type(fp_array), intent(out) :: array
      type(fp_array) :: whole
      start = 0
      if (fp_field_array(self%handle, whole) /= 0) whole%shape = 0
      array = described(type, whole%shape(:rank))
      if (present(first)) start(:size(first)) = first - 1
      if (present(last)) array%shape(:size(last)) = last
      array%shape = max(min(array%shape, whole%shape + 1) - max(start, 0_c_size_t), 0_c_size_t)
   end subroutine

   !> Allocates and reads all of the field, or from `first` to `last`. Ranks go up to 5.
   subroutine read_32(self, values, first, last, stat)
      class(fp_field), intent(in) :: self
      real(c_float), allocatable, target, intent(out) :: values(..)
      integer, optional, intent(in) :: first(:), last(:)
      integer, optional, intent(out) :: stat
      integer(c_size_t) :: start(32)
      type(fp_array) :: array
      call plan_read(self, fp_float32, rank(values), first, last, start, array)
      associate (n => array%shape)
         select rank (values)
         rank (0); allocate (values)
         rank (1); allocate (values(n(1)))
         rank (2); allocate (values(n(1), n(2)))
         rank (3); allocate (values(n(1), n(2), n(3)))
         rank (4); allocate (values(n(1), n(2), n(3), n(4)))
         rank (5); allocate (values(n(1), n(2), n(3), n(4), n(5)))
         end select
      end associate
      call report(fp_field_read(self%handle, start, array, c_loc(values)), stat)
   end subroutine

   subroutine read_64(self, values, first, last, stat)
      class(fp_field), intent(in) :: self
      real(c_double), allocatable, target, intent(out) :: values(..)
      integer, optional, intent(in) :: first(:), last(:)
      integer, optional, intent(out) :: stat
      integer(c_size_t) :: start(32)
      type(fp_array) :: array
      call plan_read(self, fp_float64, rank(values), first, last, start, array)
      associate (n => array%shape)
         select rank (values)
         rank (0); allocate (values)
         rank (1); allocate (values(n(1)))
         rank (2); allocate (values(n(1), n(2)))
         rank (3); allocate (values(n(1), n(2), n(3)))
         rank (4); allocate (values(n(1), n(2), n(3), n(4)))
         rank (5); allocate (values(n(1), n(2), n(3), n(4), n(5)))
         end select
      end associate
      call report(fp_field_read(self%handle, start, array, c_loc(values)), stat)
   end subroutine

   !> `lengths` is the shape of the values, whose last axis counts the patches.
   integer(c_int32_t) function read_patches(self, first, type, lengths, values) result(status)
      class(fp_field), intent(in) :: self
      integer, intent(in) :: first(:, :)
      integer(c_int32_t), intent(in) :: type
      integer(c_size_t), intent(in) :: lengths(:)
      type(c_ptr), intent(in) :: values
      integer(c_size_t), allocatable :: starts(:, :)
      type(fp_array) :: patch
      integer :: axes
      axes = size(first, 1)
      ! C cannot see the arrays' shapes. Where they disagree, it is given a patch that it refuses.
      patch = described(type, lengths(:0))
      if (size(lengths) == axes + 1) then
         if (lengths(axes + 1) == size(first, 2)) patch = described(type, lengths(:axes))
      end if
      allocate (starts(axes, size(first, 2)))
      starts(:, :) = first - 1_c_size_t
      status = fp_field_read_many(self%handle, starts, size(first, 2, c_size_t), patch, values)
   end function

   !> Fills values(..., patch) with the patch that begins at first(:, patch).
   subroutine read_many_32(self, values, first, stat)
      class(fp_field), intent(in) :: self
      real(c_float), contiguous, target, intent(inout) :: values(..)
      integer, intent(in) :: first(:, :)
      integer, optional, intent(out) :: stat
      call report(read_patches(self, first, fp_float32, shape(values, c_size_t), c_loc(values)), &
                  stat)
   end subroutine

   subroutine read_many_64(self, values, first, stat)
      class(fp_field), intent(in) :: self
      real(c_double), contiguous, target, intent(inout) :: values(..)
      integer, intent(in) :: first(:, :)
      integer, optional, intent(out) :: stat
      call report(read_patches(self, first, fp_float64, shape(values, c_size_t), c_loc(values)), &
                  stat)
   end subroutine

   subroutine store_32(values, store, bound, overwrite, stat, options)
      real(c_float), contiguous, target, intent(in) :: values(..)
      character(*), intent(in) :: store
      character(*), optional, intent(in) :: bound
      logical, optional, intent(in) :: overwrite
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      type(option_list), target :: list
      call list_options(list, options, bound, overwrite)
      call report(fp_pack_array_with(described(fp_float32, shape(values, c_size_t)), &
                                     c_loc(values), to_c(store), list%pointers), stat)
   end subroutine

   subroutine store_64(values, store, bound, overwrite, stat, options)
      real(c_double), contiguous, target, intent(in) :: values(..)
      character(*), intent(in) :: store
      character(*), optional, intent(in) :: bound
      logical, optional, intent(in) :: overwrite
      integer, optional, intent(out) :: stat
      character(*), optional, intent(in) :: options(:)
      type(option_list), target :: list
      call list_options(list, options, bound, overwrite)
      call report(fp_pack_array_with(described(fp_float64, shape(values, c_size_t)), &
                                     c_loc(values), to_c(store), list%pointers), stat)
   end subroutine

   integer(c_int32_t) function compress(array, values, mode, amount, stream) result(status)
      type(fp_array), intent(in) :: array
      type(c_ptr), intent(in) :: values
      integer(c_int32_t), intent(in) :: mode
      real(c_double), intent(in) :: amount
      integer(c_int8_t), allocatable, intent(out) :: stream(:)
      integer(c_size_t) :: size
      status = fp_zfp_max_size(array, mode, amount, size)
      if (status /= 0) return
      allocate (stream(size))
      status = fp_zfp_compress(array, values, mode, amount, 1_c_size_t, stream, size)
      stream = stream(:merge(size, 0_c_size_t, status == 0))
   end function

   subroutine compress_32(values, mode, amount, stream, stat)
      real(c_float), contiguous, target, intent(in) :: values(..)
      integer(c_int32_t), intent(in) :: mode
      real(c_double), intent(in) :: amount
      integer(c_int8_t), allocatable, intent(out) :: stream(:)
      integer, optional, intent(out) :: stat
      call report(compress(described(fp_float32, shape(values, c_size_t)), c_loc(values), mode, &
                           amount, stream), stat)
   end subroutine

   subroutine compress_64(values, mode, amount, stream, stat)
      real(c_double), contiguous, target, intent(in) :: values(..)
      integer(c_int32_t), intent(in) :: mode
      real(c_double), intent(in) :: amount
      integer(c_int8_t), allocatable, intent(out) :: stream(:)
      integer, optional, intent(out) :: stat
      call report(compress(described(fp_float64, shape(values, c_size_t)), c_loc(values), mode, &
                           amount, stream), stat)
   end subroutine

   subroutine decompress_32(stream, values, stat)
      integer(c_int8_t), contiguous, intent(in) :: stream(:)
      real(c_float), contiguous, target, intent(inout) :: values(..)
      integer, optional, intent(out) :: stat
      call report(fp_zfp_decompress(stream, size(stream, kind=c_size_t), 1_c_size_t, &
                                    described(fp_float32, shape(values, c_size_t)), &
                                    c_loc(values)), stat)
   end subroutine

   subroutine decompress_64(stream, values, stat)
      integer(c_int8_t), contiguous, intent(in) :: stream(:)
      real(c_double), contiguous, target, intent(inout) :: values(..)
      integer, optional, intent(out) :: stat
      call report(fp_zfp_decompress(stream, size(stream, kind=c_size_t), 1_c_size_t, &
                                    described(fp_float64, shape(values, c_size_t)), &
                                    c_loc(values)), stat)
   end subroutine

   !> Adds a variable of the type fp_float32, fp_float64 or fp_int32. `lengths` is its shape over all
   !> processes, without time. A `constant` one gets no time axis, and is put with the first step.
   subroutine define_variable(self, name, type, lengths, dims, constant, stat)
      class(fp_definition), intent(inout) :: self
      character(*), intent(in) :: name
      integer(c_int32_t), intent(in) :: type
      integer, intent(in) :: lengths(:)
      character(*), optional, intent(in) :: dims(:)
      logical, optional, intent(in) :: constant
      integer, optional, intent(out) :: stat
      type(option_list), target :: names
      integer(c_int32_t) :: is_constant
      is_constant = 0
      if (present(constant)) is_constant = merge(1, 0, constant)
      call begin_definition(self)
      call list_options(names, dims)
      call report(fp_define(self%handle, to_c(name), described(type, int(lengths, c_size_t)), &
                            names%pointers, is_constant), stat)
   end subroutine

   subroutine begin_definition(self)
      class(fp_definition), intent(inout) :: self
      if (.not. c_associated(self%handle)) call report(fp_definition_new(self%handle))
   end subroutine

   !> Sets an attribute `of` a variable or of 'time', or else of the store.
   subroutine define_text(self, name, value, of, stat)
      class(fp_definition), intent(inout) :: self
      character(*), intent(in) :: name, value
      character(*), optional, intent(in) :: of
      integer, optional, intent(out) :: stat
      ! While it is not allocated, C gets a null pointer.
      character(:, c_char), allocatable :: owner
      if (present(of)) owner = to_c(of)
      call begin_definition(self)
      call report(fp_define_text(self%handle, owner, to_c(name), to_c(value)), stat)
   end subroutine

   subroutine define_number(self, name, value, of, stat)
      class(fp_definition), intent(inout) :: self
      character(*), intent(in) :: name
      real(c_double), intent(in) :: value
      character(*), optional, intent(in) :: of
      integer, optional, intent(out) :: stat
      call define_numbers(self, name, [value], of, stat)
   end subroutine

   subroutine define_numbers(self, name, values, of, stat)
      class(fp_definition), intent(inout) :: self
      character(*), intent(in) :: name
      real(c_double), intent(in) :: values(:)
      character(*), optional, intent(in) :: of
      integer, optional, intent(out) :: stat
      character(:, c_char), allocatable :: owner
      if (present(of)) owner = to_c(of)
      call begin_definition(self)
      call report(fp_define_numbers(self%handle, owner, to_c(name), values, size(values, kind=c_size_t)), stat)
   end subroutine

   subroutine definition_close(self)
      class(fp_definition), intent(inout) :: self
      call replace(self%handle, c_null_ptr, fp_definition_close)
   end subroutine

   !> Begins a run that writes `store`. One process calls this, before the others call `open`. If the
   !> store exists, the option 'append' continues it, and 'overwrite' replaces it.
   subroutine writer_create(self, store, definition, options, stat)
      class(fp_writer), intent(out) :: self
      character(*), intent(in) :: store
      type(fp_definition), intent(in) :: definition
      character(*), optional, intent(in) :: options(:)
      integer, optional, intent(out) :: stat
      type(option_list), target :: list
      call list_options(list, options)
      call report(fp_writer_create(to_c(store), definition%handle, list%pointers, self%handle), stat)
   end subroutine

   !> Joins the run that another process has created.
   subroutine writer_open(self, store, stat)
      class(fp_writer), intent(out) :: self
      character(*), intent(in) :: store
      integer, optional, intent(out) :: stat
      call report(fp_writer_open(to_c(store), self%handle), stat)
   end subroutine

   !> For the process that created the run, ends it. No step with blocks may be unfinished.
   subroutine writer_close(self, stat)
      class(fp_writer), intent(inout) :: self
      integer, optional, intent(out) :: stat
      integer(c_int32_t) :: status
      status = fp_writer_close(self%handle)
      self%handle = c_null_ptr
      call report(status, stat)
   end subroutine

   !> How many steps are finished.
   integer function writer_step_count(self, stat) result(count)
      class(fp_writer), intent(in) :: self
      integer, optional, intent(out) :: stat
      integer(c_size_t) :: finished
      finished = 0
      call report(fp_writer_progress(self%handle, step_count=finished), stat)
      count = int(finished)
   end function

   !> The time of the last finished step, or minus infinity.
   real(c_double) function last_time(self, stat)
      class(fp_writer), intent(in) :: self
      integer, optional, intent(out) :: stat
      last_time = 0
      call report(fp_writer_progress(self%handle, last_time=last_time), stat)
   end function

   !> Adds the next step to the store. One process calls this, once all have put their blocks.
   subroutine finish_step(self, step, time, stat)
      class(fp_writer), intent(in) :: self
      integer, intent(in) :: step
      real(c_double), intent(in) :: time
      integer, optional, intent(out) :: stat
      if (step < 1) error stop 'fieldpack: steps count from 1'
      call report(fp_writer_finish_step(self%handle, step - 1_c_size_t, time), stat)
   end subroutine

   !> Puts the block of a variable that begins at the index `first`, by default its very first. Along
   !> each axis, so many `ghosts` at both ends of the buffer are left out.
   subroutine put_buffer(self, step, name, buffer, values, first, ghosts, stat)
      class(fp_writer), intent(in) :: self
      integer, intent(in) :: step
      character(*), intent(in) :: name
      type(fp_array), intent(in) :: buffer
      type(c_ptr), intent(in) :: values
      integer, optional, intent(in) :: first(:), ghosts(:)
      integer, optional, intent(out) :: stat
      integer(c_size_t) :: start(buffer%rank), widths(buffer%rank)
      if (step < 1) error stop 'fieldpack: steps count from 1'
      start = 0
      widths = 0
      if (present(first)) then
         if (size(first) /= buffer%rank) error stop 'fieldpack: first needs an index for each axis'
         if (any(first < 1)) error stop 'fieldpack: first counts from 1'
         start = first - 1
      end if
      if (present(ghosts)) then
         if (size(ghosts) /= buffer%rank) error stop 'fieldpack: ghosts needs a width for each axis'
         widths = ghosts
      end if
      call report(fp_writer_put(self%handle, step - 1_c_size_t, to_c(name), start, buffer, values, &
                                widths, widths), stat)
   end subroutine

   subroutine put_32(self, step, name, values, first, ghosts, stat)
      class(fp_writer), intent(in) :: self
      integer, intent(in) :: step
      character(*), intent(in) :: name
      real(c_float), contiguous, target, intent(in) :: values(..)
      integer, optional, intent(in) :: first(:), ghosts(:)
      integer, optional, intent(out) :: stat
      call put_buffer(self, step, name, described(fp_float32, shape(values, c_size_t)), &
                      c_loc(values), first, ghosts, stat)
   end subroutine

   subroutine put_64(self, step, name, values, first, ghosts, stat)
      class(fp_writer), intent(in) :: self
      integer, intent(in) :: step
      character(*), intent(in) :: name
      real(c_double), contiguous, target, intent(in) :: values(..)
      integer, optional, intent(in) :: first(:), ghosts(:)
      integer, optional, intent(out) :: stat
      call put_buffer(self, step, name, described(fp_float64, shape(values, c_size_t)), &
                      c_loc(values), first, ghosts, stat)
   end subroutine

   subroutine put_integers(self, step, name, values, first, ghosts, stat)
      class(fp_writer), intent(in) :: self
      integer, intent(in) :: step
      character(*), intent(in) :: name
      integer(c_int32_t), contiguous, target, intent(in) :: values(..)
      integer, optional, intent(in) :: first(:), ghosts(:)
      integer, optional, intent(out) :: stat
      call put_buffer(self, step, name, described(fp_int32, shape(values, c_size_t)), &
                      c_loc(values), first, ghosts, stat)
   end subroutine
end module
