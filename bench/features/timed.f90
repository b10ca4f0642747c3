! Times one task through the Fortran module. programs.py describes its arguments.
program timed
   use, intrinsic :: iso_fortran_env, only: int8, int64, real32, real64
   use fieldpack
   implicit none
   integer, parameter :: writer_steps = 3, components = 3
   character(200) :: words(6)
   real(real32), allocatable :: whole(:, :, :)
   real(real64) :: best, start, last
   integer :: index, rounds

   do index = 1, size(words)
      call get_command_argument(index, words(index))
   end do
   read (words(1), *) rounds

   associate (task => words(2), arguments => words(3:))
      if (task == 'zfp' .or. task == 'write') call read_whole(arguments(1), arguments(2))
      best = huge(best)
      last = 0
      do index = 1, rounds
         call execute_command_line('rm -rf out/*')
         start = now()
         select case (task)
         case ('zfp'); call round_trip(arguments(3))
         case ('write'); call write_steps(arguments(3), arguments(4))
         case default; call on_input(task, arguments)
         end select
         best = min(best, now() - start)
      end do
   end associate
   print '(2es26.17e3)', best, last
contains
   real(real64) function now()
      integer(int64) :: ticks, rate
      call system_clock(ticks, rate)
      now = real(ticks, real64)/rate
   end function

   subroutine read_whole(path, name)
      character(*), intent(in) :: path, name
      type(fp_dataset) :: input
      type(fp_field) :: field
      call input%open(path)
      call input%field(name, field)
      call field%read(whole)
      call field%close()
      call input%close()
   end subroutine

   !> A task that begins by opening its input.
   subroutine on_input(task, arguments)
      character(*), intent(in) :: task, arguments(:)
      type(fp_dataset) :: input
      type(fp_field) :: field
      call input%open(arguments(1))
      select case (task)
      case ('open'); last = input%variable_count()
      case ('pack'); call input%pack(arguments(2), options=arguments(3:3))
      case ('unpack'); call input%unpack(arguments(2), options=arguments(3:3))
      case ('verify'); call fp_verify(arguments(2), against=input)
      case default
         call input%field(arguments(2), field)
         if (task == 'read') call read_boxes(field)
         if (task == 'probe') call probe(field)
         call field%close()
      end select
      call input%close()
   end subroutine

   subroutine read_boxes(field)
      type(fp_field), intent(in) :: field
      integer(int64) :: count, rank
      integer(int64), allocatable :: n(:), starts(:, :)
      real(real32), allocatable :: scalars(:, :, :), vectors(:, :, :, :), patches(:, :, :, :)
      integer :: unit
      open (newunit=unit, file='boxes.raw', access='stream', status='old')
      read (unit) count, rank
      allocate (n(rank), starts(rank, count))
      read (unit) n, starts
      close (unit)

      if (count > 1) then
         allocate (patches(n(1), n(2), n(3), count))
         call field%read_many(patches, int(starts + 1))
         last = patches(n(1), n(2), n(3), count)
      else if (rank == 3) then
         call field%read(scalars, first=int(starts(:, 1) + 1), last=int(starts(:, 1) + n))
         last = scalars(n(1), n(2), n(3))
      else
         call field%read(vectors, first=int(starts(:, 1) + 1), last=int(starts(:, 1) + n))
         last = vectors(n(1), n(2), n(3), n(4))
      end if
   end subroutine

   subroutine probe(field)
      type(fp_field), intent(in) :: field
      real(real64), allocatable :: points(:, :), values(:, :)
      integer :: unit, bytes, count
      open (newunit=unit, file='points.raw', access='stream', status='old')
      inquire (unit, size=bytes)
      count = bytes/(3*8)
      allocate (points(3, count), values(components, count))
      read (unit) points
      close (unit)
      call field%at(points, values, fp_linear)
      last = values(components, count)
   end subroutine

   subroutine round_trip(tolerance_text)
      character(*), intent(in) :: tolerance_text
      real(real64) :: tolerance
      integer(int8), allocatable :: stream(:)
      real(real32), allocatable :: decoded(:, :, :)
      read (tolerance_text, *) tolerance
      call fp_compress(whole, fp_accuracy, tolerance, stream)
      allocate (decoded, mold=whole)
      call fp_decompress(stream, decoded)
      last = decoded(size(whole, 1), size(whole, 2), size(whole, 3))
   end subroutine

   subroutine write_steps(store, option)
      character(*), intent(in) :: store, option
      type(fp_definition) :: definition
      type(fp_writer) :: writer
      integer :: step
      call definition%variable('u', fp_float32, shape(whole))
      call writer%create(store, definition, [option])
      do step = 1, writer_steps
         call writer%put(step, 'u', whole)
         call writer%finish_step(step, real(step, real64))
      end do
      call writer%close()
      call definition%close()
   end subroutine
end program
