#include "support/page_trap.hpp"

#if defined(_WIN32)
#include <windows.h>
#else
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#endif

#include <bit>
#include <utility>

namespace ogive::test {
namespace {

const PageTrap* current = nullptr;

#if defined(_WIN32)

void* handler = nullptr;

std::size_t page_bytes() {
  SYSTEM_INFO system{};
  GetSystemInfo(&system);
  return system.dwPageSize;
}

void* map(std::size_t bytes) {
  return VirtualAlloc(nullptr, bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE);
}

void unmap(void* pages, std::size_t /*bytes*/) {
  VirtualFree(pages, 0, MEM_RELEASE);
}

void set_open(void* pages, std::size_t bytes, bool open) {
  DWORD before = 0;
  VirtualProtect(pages, bytes, open ? PAGE_READWRITE : PAGE_NOACCESS, &before);
}

void release_faults() {
  RemoveVectoredExceptionHandler(handler);
}

void catch_faults() {
  handler = AddVectoredExceptionHandler(1, [](EXCEPTION_POINTERS* exception) -> LONG {
    const EXCEPTION_RECORD& fault = *exception->ExceptionRecord;
    const bool ours = fault.ExceptionCode == EXCEPTION_ACCESS_VIOLATION &&
                      current->move_to(std::bit_cast<const void*>(fault.ExceptionInformation[1]));
    return ours ? EXCEPTION_CONTINUE_EXECUTION : EXCEPTION_CONTINUE_SEARCH;
  });
}

#else

#if defined(__APPLE__)
constexpr int fault_signal = SIGBUS;
#else
constexpr int fault_signal = SIGSEGV;
#endif

struct sigaction previous_action{};

std::size_t page_bytes() {
  return sysconf(_SC_PAGESIZE);
}

void* map(std::size_t bytes) {
  return mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}

void unmap(void* pages, std::size_t bytes) {
  munmap(pages, bytes);
}

void set_open(void* pages, std::size_t bytes, bool open) {
  mprotect(pages, bytes, open ? PROT_READ | PROT_WRITE : PROT_NONE);
}

void release_faults() {
  sigaction(fault_signal, &previous_action, nullptr);
}

void catch_faults() {
  struct sigaction action{};
  action.sa_sigaction = [](int, siginfo_t* fault, void*) {
    if (!current->move_to(fault->si_addr)) release_faults();  // a real fault, which now happens again
  };
  action.sa_flags = SA_SIGINFO;
  sigaction(fault_signal, &action, &previous_action);
}

#endif

}  // namespace

PageTrap::PageTrap() : page_bytes_(page_bytes()), pages_(static_cast<std::byte*>(map(2 * page_bytes_))) {
  current = this;
  catch_faults();
}

PageTrap::~PageTrap() {
  release_faults();
  unmap(pages_, 2 * page_bytes_);
}

void PageTrap::arm(std::function<void()> on_move) {
  on_move_ = std::move(on_move);
  set_open(pages_, 2 * page_bytes_, false);
}

bool PageTrap::move_to(const void* address) const {
  if (address < pages_ || address >= boundary() + page_bytes_) return false;
  set_open(pages_, 2 * page_bytes_, true);
  on_move_();
  set_open(address < boundary() ? boundary() : pages_, page_bytes_, false);
  return true;
}

}  // namespace ogive::test
