// Preloaded into the user's program so that `srand(time(0))` gives every run the same inputs.
// Time still passes: it only starts from the same second.
#include <chrono>
#include <ctime>

extern "C" std::time_t time(std::time_t *result) noexcept {
  using namespace std::chrono;
  constexpr std::time_t kStart = 1'700'000'000;
  static const steady_clock::time_point first = steady_clock::now();
  const std::time_t now = kStart + duration_cast<seconds>(steady_clock::now() - first).count();
  if (result)
    *result = now;
  return now;
}
