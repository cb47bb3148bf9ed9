use agents_mock::CountingAllocator;
use mimalloc::MiMalloc;

/// Requests make many small allocations, on which the system allocator spends a sixth of the time.
#[global_allocator]
static ALLOCATOR: CountingAllocator<MiMalloc> = CountingAllocator(MiMalloc);

fn main() -> std::process::ExitCode {
    agents_mock::run_cli()
}
