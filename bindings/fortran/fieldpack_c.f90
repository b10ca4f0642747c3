!> The parts of fieldpack.h that the fieldpack module calls.
module fieldpack_c
   use, intrinsic :: iso_c_binding
   implicit none

   integer(c_int32_t), parameter :: fp_int32 = 3, fp_float32 = 10, fp_float64 = 11, fp_order_f = 1

   type, bind(c) :: fp_array
      integer(c_int32_t) :: type = 0, order = fp_order_f
      integer(c_size_t) :: rank = 0, shape(32) = 0
   end type

   !> A box cut into equal cells. The extent is xmin, ymin, zmin, xmax, ymax, zmax.
   type, bind(c) :: fp_grid
      integer(c_size_t) :: shape(3)
      real(c_double) :: extent(6)
   end type

   !> The integrals of a distribution, in SI units.
   type, bind(c) :: fp_moments
      real(c_double) :: density, velocity(3), pressure(3, 3)
   end type

   !> The errors of a variable, as `fieldpack verify --stats` has them.
   type, bind(c) :: fp_error_stats
      real(c_double) :: max_error, rms_error, bias, gradient_rms, gradient_median, gradient_p90
   end type

   type, bind(c) :: c_packed_tree
      integer(c_size_t) :: packed, done, passed_over, failed
      type(c_ptr) :: report
   end type

   abstract interface
      subroutine closer(handle) bind(c)
         import
         type(c_ptr), value :: handle
      end subroutine
      integer(c_size_t) function counter(handle) bind(c)
         import
         type(c_ptr), value :: handle
      end function
      integer(c_int32_t) function by_index(handle, index, result) bind(c)
         import
         type(c_ptr), value :: handle
         integer(c_size_t), value :: index
         type(c_ptr) :: result
      end function
      integer(c_int32_t) function name_at(handle, index, text, capacity, size) bind(c)
         import
         type(c_ptr), value :: handle
         integer(c_size_t), value :: index, capacity
         character(kind=c_char), optional :: text(*)
         integer(c_size_t) :: size
      end function
   end interface

   procedure(closer), bind(c) :: fp_close, fp_field_close, fp_vdf_close, fp_definition_close
   procedure(counter), bind(c) :: fp_step_count, fp_variable_count, fp_population_count
   procedure(by_index), bind(c) :: fp_step, fp_field_at_level
   procedure(name_at), bind(c) :: fp_variable_name, fp_population_name

   interface
      type(c_ptr) function fp_last_error() bind(c)
         import
      end function
      integer(c_int32_t) function fp_field_physical(field, result) bind(c)
         import
         type(c_ptr), value :: field
         type(c_ptr), intent(out) :: result
      end function
      integer(c_size_t) function strlen(text) bind(c)
         import
         type(c_ptr), value :: text
      end function
      integer(c_int32_t) function fp_open_with(paths, count, options, dataset) bind(c)
         import
         type(c_ptr) :: paths(*), options(*), dataset
         integer(c_size_t), value :: count
      end function
      integer(c_int32_t) function fp_parameter(dataset, name, value) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: name(*)
         real(c_double) :: value
      end function
      integer(c_int32_t) function fp_attribute(dataset, name, text, capacity, size) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: name(*)
         character(kind=c_char), optional :: text(*)
         integer(c_size_t), value :: capacity
         integer(c_size_t) :: size
      end function
      integer(c_int32_t) function fp_mesh_grid(dataset, mesh, grid) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: mesh(*)
         type(fp_grid) :: grid
      end function
      integer(c_int32_t) function fp_grid_zoom(grid, factor) bind(c)
         import
         type(fp_grid) :: grid
         real(c_double), value :: factor
      end function
      integer(c_int32_t) function fp_velocity_mesh(dataset, population, grid, width) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: population(*)
         type(fp_grid) :: grid
         integer(c_size_t) :: width
      end function
      integer(c_int32_t) function fp_vdf_nearest_cell(dataset, population, point, id) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: population(*)
         real(c_double) :: point(3)
         integer(c_int64_t) :: id
      end function
      integer(c_int32_t) function fp_vdf_open(dataset, population, cell, vdf) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: population(*)
         integer(c_int64_t), value :: cell
         type(c_ptr) :: vdf
      end function
      integer(c_int32_t) function fp_vdf_field(vdf, target, method, field) bind(c)
         import
         type(c_ptr), value :: vdf
         type(fp_grid), optional :: target
         integer(c_int32_t), value :: method
         type(c_ptr) :: field
      end function
      integer(c_int32_t) function fp_vdf_moments(vdf, moments) bind(c)
         import
         type(c_ptr), value :: vdf
         type(fp_moments) :: moments
      end function
      integer(c_int32_t) function fp_field_open(dataset, name, field) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: name(*)
         type(c_ptr) :: field
      end function
      integer(c_int32_t) function fp_field_array(field, array) bind(c)
         import
         type(c_ptr), value :: field
         type(fp_array) :: array
      end function
      integer(c_int32_t) function fp_field_grid(field, grid) bind(c)
         import
         type(c_ptr), value :: field
         type(fp_grid) :: grid
      end function
      integer(c_int32_t) function fp_field_resample(field, target, method, result) bind(c)
         import
         type(c_ptr), value :: field
         type(fp_grid) :: target
         integer(c_int32_t), value :: method
         type(c_ptr) :: result
      end function
      integer(c_int32_t) function fp_field_read(field, start, array, values) bind(c)
         import
         type(c_ptr), value :: field, values
         integer(c_size_t) :: start(*)
         type(fp_array) :: array
      end function
      integer(c_int32_t) function fp_field_read_many(field, starts, count, patch, values) bind(c)
         import
         type(c_ptr), value :: field, values
         integer(c_size_t) :: starts(*)
         integer(c_size_t), value :: count
         type(fp_array) :: patch
      end function
      integer(c_int32_t) function fp_field_at(field, points, count, method, values, room) bind(c)
         import
         type(c_ptr), value :: field
         real(c_double) :: points(*), values(*)
         integer(c_size_t), value :: count, room
         integer(c_int32_t), value :: method
      end function
      integer(c_int32_t) function fp_pack_with(dataset, store, options) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: store(*)
         type(c_ptr) :: options(*)
      end function
      integer(c_int32_t) function fp_pack_array_with(array, values, store, options) bind(c)
         import
         type(fp_array) :: array
         type(c_ptr), value :: values
         character(kind=c_char) :: store(*)
         type(c_ptr) :: options(*)
      end function
      integer(c_int32_t) function c_pack_each(folder, out_folder, options, tree) &
         bind(c, name='fp_pack_each')
         import
         character(kind=c_char) :: folder(*), out_folder(*)
         type(c_ptr) :: options(*)
         type(c_packed_tree) :: tree
      end function
      integer(c_int32_t) function fp_unpack(dataset, output, options) bind(c)
         import
         type(c_ptr), value :: dataset
         character(kind=c_char) :: output(*)
         type(c_ptr) :: options(*)
      end function
      integer(c_int32_t) function fp_verify_with(store, source, options) bind(c)
         import
         character(kind=c_char) :: store(*)
         type(c_ptr), value :: source
         type(c_ptr) :: options(*)
      end function
      integer(c_int32_t) function fp_verify_stats(store, source, options, variables, stats) bind(c)
         import
         character(kind=c_char) :: store(*)
         type(c_ptr), value :: source
         type(c_ptr) :: options(*), variables(*)
         type(fp_error_stats) :: stats(*)
      end function
      integer(c_int32_t) function fp_zfp_max_size(array, mode, amount, size) bind(c)
         import
         type(fp_array) :: array
         integer(c_int32_t), value :: mode
         real(c_double), value :: amount
         integer(c_size_t) :: size
      end function
      integer(c_int32_t) function fp_zfp_compress(array, values, mode, amount, threads, &
                                                  output, size) bind(c)
         import
         type(fp_array) :: array
         type(c_ptr), value :: values
         integer(c_int32_t), value :: mode
         real(c_double), value :: amount
         integer(c_size_t), value :: threads
         integer(c_int8_t) :: output(*)
         integer(c_size_t) :: size
      end function
      integer(c_int32_t) function fp_zfp_decompress(input, size, threads, array, values) bind(c)
         import
         integer(c_int8_t) :: input(*)
         integer(c_size_t), value :: size, threads
         type(fp_array) :: array
         type(c_ptr), value :: values
      end function
      integer(c_int32_t) function fp_definition_new(definition) bind(c)
         import
         type(c_ptr) :: definition
      end function
      integer(c_int32_t) function fp_define(definition, name, array, dims, constant) bind(c)
         import
         type(c_ptr), value :: definition
         character(kind=c_char) :: name(*)
         type(fp_array) :: array
         type(c_ptr) :: dims(*)
         integer(c_int32_t), value :: constant
      end function
      integer(c_int32_t) function fp_define_text(definition, variable, name, value) bind(c)
         import
         type(c_ptr), value :: definition
         character(kind=c_char), optional :: variable(*)
         character(kind=c_char) :: name(*), value(*)
      end function
      integer(c_int32_t) function fp_define_numbers(definition, variable, name, values, count) bind(c)
         import
         type(c_ptr), value :: definition
         character(kind=c_char), optional :: variable(*)
         character(kind=c_char) :: name(*)
         real(c_double) :: values(*)
         integer(c_size_t), value :: count
      end function
      integer(c_int32_t) function fp_writer_create(store, definition, options, writer) bind(c)
         import
         character(kind=c_char) :: store(*)
         type(c_ptr), value :: definition
         type(c_ptr) :: options(*), writer
      end function
      integer(c_int32_t) function fp_writer_open(store, writer) bind(c)
         import
         character(kind=c_char) :: store(*)
         type(c_ptr) :: writer
      end function
      integer(c_int32_t) function fp_writer_progress(writer, step_count, last_time) bind(c)
         import
         type(c_ptr), value :: writer
         integer(c_size_t), optional :: step_count
         real(c_double), optional :: last_time
      end function
      integer(c_int32_t) function fp_writer_put(writer, step, name, start, buffer, values, &
                                                ghosts_before, ghosts_after) bind(c)
         import
         type(c_ptr), value :: writer, values
         integer(c_size_t), value :: step
         character(kind=c_char) :: name(*)
         integer(c_size_t) :: start(*), ghosts_before(*), ghosts_after(*)
         type(fp_array) :: buffer
      end function
      integer(c_int32_t) function fp_writer_finish_step(writer, step, time) bind(c)
         import
         type(c_ptr), value :: writer
         integer(c_size_t), value :: step
         real(c_double), value :: time
      end function
      integer(c_int32_t) function fp_writer_close(writer) bind(c)
         import
         type(c_ptr), value :: writer
      end function
   end interface
end module
