! Solves the heat equation on a periodic box, on any number of MPI ranks, and writes one store.
!
!   mpif90 $PREFIX/include/fieldpack_c.f90 $PREFIX/include/fieldpack.f90 heat.f90 \
!     $(pkg-config --libs fieldpack) -o heat
!   mpirun -n 4 ./heat heat.zarr 10
!
! The second argument is the number of steps that the store is to have. Run it again with more, or
! after a crash, and it goes on from the store's last step.
program heat
   use, intrinsic :: iso_fortran_env, only: real64
   use fieldpack
   use mpi_f08
   implicit none

   integer, parameter :: cells(3) = [100, 72, 40], updates_per_step = 5
   real(real64), parameter :: pi = acos(-1.0_real64), dt = 0.1_real64
   character(*), parameter :: axis_names(3) = ['x', 'y', 'z']

   type(MPI_Comm) :: grid
   type(fp_writer) :: writer
   character(256) :: store, argument
   ! This rank has `n` cells from the index `first` on, with a layer of ghost cells around them.
   integer :: first(3), n(3)
   real(real64), allocatable :: u(:, :, :)
   integer :: rank, step, step_count, finished, update

   call get_command_argument(1, store)
   call get_command_argument(2, argument)
   read (argument, *) step_count
   call MPI_Init()
   call share_out_cells()

   if (rank == 0) call create_store()
   call MPI_Barrier(grid)
   if (rank /= 0) call writer%open(store)
   finished = writer%step_count()
   if (finished == 0) then
      call set_waves()
   else
      call read_step(finished)
   end if

   do step = finished + 1, step_count
      do update = 1, updates_per_step
         call diffuse()
      end do
      call writer%put(step, 'temperature', u, first=first, ghosts=[1, 1, 1])
      call MPI_Barrier(grid)
      if (rank == 0) call writer%finish_step(step, step*updates_per_step*dt)
   end do

   call MPI_Barrier(grid)
   call writer%close()
   call MPI_Finalize()

contains

   subroutine share_out_cells()
      integer :: rank_count, ranks(3), place(3)
      call MPI_Comm_size(MPI_COMM_WORLD, rank_count)
      ranks = 0
      call MPI_Dims_create(rank_count, 3, ranks)
      call MPI_Cart_create(MPI_COMM_WORLD, 3, ranks, [.true., .true., .true.], .false., grid)
      call MPI_Comm_rank(grid, rank)
      call MPI_Cart_coords(grid, rank, 3, place)
      first = place*cells/ranks + 1
      n = (place + 1)*cells/ranks + 1 - first
      allocate (u(0:n(1) + 1, 0:n(2) + 1, 0:n(3) + 1), source=0.0_real64)
   end subroutine

   subroutine create_store()
      type(fp_definition) :: definition
      integer :: axis, i
      call definition%attribute('title', 'Heat in a periodic box')
      call definition%attribute('time_step', dt)
      call definition%attribute('units', 's', of='time')
      call definition%variable('temperature', fp_float64, cells, dims=axis_names)
      call definition%attribute('units', 'K', of='temperature')
      do axis = 1, 3
         call definition%variable(axis_names(axis), fp_float64, cells(axis:axis), &
                                  dims=axis_names(axis:axis), constant=.true.)
      end do
      call writer%create(store, definition, [character(32) :: 'bound=temperature=abs:1e-6', 'append'])
      call definition%close()

      do axis = 1, 3
         call writer%put(writer%step_count() + 1, axis_names(axis), [(i - 0.5_real64, i=1, cells(axis))])
      end do
   end subroutine

   subroutine set_waves()
      integer :: i, j, k
      real(real64) :: phase(3)
      do k = 1, n(3)
         do j = 1, n(2)
            do i = 1, n(1)
               phase = 2*pi*(first + [i, j, k] - 1.5_real64)/cells
               u(i, j, k) = 300 + 20*sin(3*phase(1))*cos(2*phase(2))*sin(phase(3))
            end do
         end do
      end do
   end subroutine

   !> A real solver would restart from a checkpoint, and write only what is after `last_time`.
   subroutine read_step(step)
      integer, intent(in) :: step
      type(fp_dataset) :: run
      type(fp_field) :: temperature
      real(real64), allocatable :: block(:, :, :, :)
      call run%open(store)
      call run%field('temperature', temperature)
      call temperature%read(block, first=[step, first], last=[step, first + n - 1])
      u(1:n(1), 1:n(2), 1:n(3)) = block(1, :, :, :)
      call temperature%close()
      call run%close()
   end subroutine

   subroutine diffuse()
      call pass_on(0, 1, u(n(1), :, :), u(0, :, :))
      call pass_on(0, -1, u(1, :, :), u(n(1) + 1, :, :))
      call pass_on(1, 1, u(:, n(2), :), u(:, 0, :))
      call pass_on(1, -1, u(:, 1, :), u(:, n(2) + 1, :))
      call pass_on(2, 1, u(:, :, n(3)), u(:, :, 0))
      call pass_on(2, -1, u(:, :, 1), u(:, :, n(3) + 1))
      associate (nx => n(1), ny => n(2), nz => n(3))
         u(1:nx, 1:ny, 1:nz) = (1 - 6*dt)*u(1:nx, 1:ny, 1:nz) &
                               + dt*(u(0:nx - 1, 1:ny, 1:nz) + u(2:nx + 1, 1:ny, 1:nz)) &
                               + dt*(u(1:nx, 0:ny - 1, 1:nz) + u(1:nx, 2:ny + 1, 1:nz)) &
                               + dt*(u(1:nx, 1:ny, 0:nz - 1) + u(1:nx, 1:ny, 2:nz + 1))
      end associate
   end subroutine

   !> Sends a face to the next rank in a direction, and gets ghost cells from the one before.
   subroutine pass_on(axis, direction, face, ghosts)
      integer, intent(in) :: axis, direction
      real(real64), contiguous, intent(in) :: face(:, :)
      real(real64), contiguous, intent(out) :: ghosts(:, :)
      integer :: sender, receiver
      call MPI_Cart_shift(grid, axis, direction, sender, receiver)
      call MPI_Sendrecv(face, size(face), MPI_REAL8, receiver, 0, &
                        ghosts, size(ghosts), MPI_REAL8, sender, 0, grid, MPI_STATUS_IGNORE)
   end subroutine
end program
