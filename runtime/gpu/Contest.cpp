#include "runtime/gpu/Contest.h"

#include "runtime/gpu/Filler.h"
#include "runtime/gpu/KernelTimes.h"

#include <algorithm>
#include <chrono>
#include <deque>

namespace cuopt::gpu {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

// Enough of a buffer to judge rounding by. Hashes cover the rest.
constexpr std::size_t kMostStored = std::size_t{1} << 20;
constexpr std::size_t kOwnRuns = 3;
constexpr int kMostRounds = 9;
constexpr auto kTimeForRounds = 150ms;
// Beyond this a kernel's time hardly depends on what the cache held, and one run tells much.
constexpr double kLongNanoseconds = 500e3;
constexpr double kHopeless = 1.3;
constexpr int kHangFactor = 30;
constexpr auto kLeastPatience = 2s;

struct Entrant {
  StandIn kernel;
  trace::Run *run = nullptr;
  std::optional<std::size_t> id;
  /// The time of the run whose writes were checked.
  std::vector<double> checkTime;
};

class Contest {
public:
  Contest(const trace::Sample &sample, const PendingLaunch &launch, const Allocations &allocations,
          GpuMemory &memory, ReplayLog &log)
      : sample_(sample), launch_(launch), memory_(memory), log_(log), places_(findVariables()),
        snapshot_(memory, reachable(allocations)) {
    for (const Snapshot::Buffer &buffer : snapshot_.buffers())
      initialHashes_[buffer.address] = buffer.hash;
  }

  trace::SampleResult hold() {
    takeKernelTimes();
    result_.own.resize(kOwnRuns);
    result_.contenders.resize(sample_.contenders.size());
    Entrant &own = entrants_.emplace_back(Entrant{StandIn(launch_), result_.own.data()});
    for (trace::Run &run : result_.own)
      if (check(own, run); !run.failure.empty())
        throw std::runtime_error("the program's own launch fails: " + run.failure);
    for (std::size_t index = 0; index < sample_.contenders.size(); ++index)
      enter(sample_.contenders[index], result_.contenders[index]);
    collectTimes();
    describeBuffers();
    if (sample_.fillings.empty())
      race();
    return std::move(result_);
  }

private:
  std::vector<Place> findVariables() const {
    CUmodule module = nullptr;
    if (!sample_.variables.empty())
      require(cuFuncGetModule(&module, launch_.function));
    std::vector<Place> places;
    for (const trace::Variable &variable : sample_.variables) {
      Place &place = places.emplace_back(Place{.writable = variable.writable});
      if (cuModuleGetGlobal(&place.address, &place.size, module, variable.symbol.c_str()) !=
          CUDA_SUCCESS)
        place = {};
    }
    return places;
  }

  int parameterInto(trace::Address address, std::size_t size) const {
    const auto found = std::ranges::find_if(
        launch_.addresses, [&](trace::Address argument) { return argument - address < size; });
    return found == launch_.addresses.end() ? -1
                                            : static_cast<int>(found - launch_.addresses.begin());
  }

  // Pinned memory is slow to hash, and mostly serves copies.
  Allocations reachable(Allocations allocations) const {
    std::erase_if(allocations, [&](const auto &entry) {
      return entry.second.hostVisible && !isDeviceMemory(entry.first) &&
             parameterInto(entry.first, entry.second.size) < 0;
    });
    for (const Place &place : places_)
      if (place.writable)
        allocations[place.address] = {place.size};
    return allocations;
  }

  void enter(const trace::Contender &contender, trace::Run &run) {
    run.contender = contender.id;
    try {
      entrants_.push_back({StandIn(launch_, contender, places_), &run, contender.id});
    } catch (const std::runtime_error &error) {
      run.failure = error.what();
      return;
    }
    if (check(entrants_.back(), run); !run.failure.empty())
      entrants_.pop_back();
  }

  /// Launches and waits. The time goes to `times` later, unless that is null.
  CUresult runOnce(Entrant &entrant, std::vector<double> *times) {
    entrant.kernel.takeVariables();
    require(cuCtxSynchronize());
    log_.running(entrant.id);
    const Clock::time_point start = Clock::now();
    const CUresult launched = entrant.kernel.launch();
    if (launched == CUDA_SUCCESS) {
      awaited_.push_back(times);
      CUresult state = CUDA_ERROR_NOT_READY;
      while ((state = cuStreamQuery(nullptr)) == CUDA_ERROR_NOT_READY)
        if ((entrant.id || !sample_.fillings.empty()) &&
            Clock::now() - start > kLeastPatience + kHangFactor * ownWait_)
          std::_Exit(trace::kHungStatus);
      if (state != CUDA_SUCCESS)
        std::_Exit(EXIT_FAILURE);
    }
    if (!entrant.id)
      ownWait_ = Clock::now() - start;
    log_.running(std::nullopt);
    return launched;
  }

  void check(Entrant &entrant, trace::Run &run) {
    if (const CUresult launched = runOnce(entrant, &entrant.checkTime); launched != CUDA_SUCCESS) {
      run.failure = describe(launched);
      return;
    }
    entrant.kernel.returnVariables(memory_, initialHashes_);
    bool isNews = false;
    for (const auto &[buffer, hash] : snapshot_.changes()) {
      isNews |= !stored_.contains({buffer, hash});
      run.changed.push_back(contentsOf(buffer, hash));
      snapshot_.restore(buffer);
    }
    // A stray write into the snapshot would make all who follow look wrong.
    if (entrant.id && isNews && !snapshot_.changes().empty()) {
      log_.running(entrant.id);
      std::_Exit(EXIT_FAILURE);
    }
  }

  trace::Contents contentsOf(std::size_t index, std::uint64_t hash) {
    const auto [entry, isNew] = stored_.try_emplace({index, hash});
    if (isNew) {
      const Snapshot::Buffer &buffer = snapshot_.buffers()[index];
      std::vector<std::byte> bytes(std::min(buffer.size, kMostStored));
      memory_.read(buffer.address, bytes);
      entry->second = {index, hash, log_.store(bytes), bytes.size()};
    }
    return entry->second;
  }

  void describeBuffers() {
    for (std::size_t index = 0; index < snapshot_.buffers().size(); ++index) {
      const Snapshot::Buffer &buffer = snapshot_.buffers()[index];
      const auto next = stored_.lower_bound({index, 0});
      const bool written = next != stored_.end() && next->first.first == index;
      trace::BufferUse use{written ? contentsOf(index, buffer.hash)
                                   : trace::Contents{index, buffer.hash},
                           buffer.size, parameterInto(buffer.address, buffer.size)};
      for (std::size_t variable = 0; variable < places_.size(); ++variable)
        if (places_[variable].address == buffer.address)
          use.variable = sample_.variables[variable].symbol;
      if (written || use.parameter >= 0)
        result_.buffers.push_back(use);
    }
  }

  void collectTimes() {
    std::multimap<std::uint64_t, trace::Launch> launches;
    for (auto &[symbol, log] : takeKernelTimes())
      launches.merge(log.launches);
    if (launches.size() != awaited_.size())
      throw std::runtime_error("the GPU did not report one time for each launch");
    auto times = awaited_.begin();
    for (const auto &[start, launch] : launches)
      if (std::vector<double> *into = *times++)
        into->push_back(static_cast<double>(launch.nanoseconds));
    awaited_.clear();
  }

  // In a program a short kernel mostly finds its data in the cache, where its last launch or the
  // kernel before left it. So each gets an untimed run of its own first.
  void time(Entrant &entrant) {
    for (const bool timed : {false, true}) {
      if (!timed && entrant.checkTime.back() > kLongNanoseconds)
        continue;
      require(runOnce(entrant, timed ? &entrant.run->nanoseconds : nullptr));
      for (const trace::Contents &contents : entrant.run->changed)
        snapshot_.restore(contents.buffer);
    }
  }

  void race() {
    // One that is fast because it skips work must not put the others out of the race.
    double best = entrants_.front().checkTime.back();
    for (const Entrant &entrant : entrants_)
      if (std::ranges::equal(entrant.run->changed, result_.own[0].changed, {},
                             &trace::Contents::hash, &trace::Contents::hash))
        best = std::min(best, entrant.checkTime.back());
    std::vector<Entrant *> field;
    for (Entrant &entrant : entrants_) {
      const double first = entrant.checkTime.back();
      if (first > kLongNanoseconds)
        entrant.run->nanoseconds = entrant.checkTime;
      if (first <= kLongNanoseconds || first <= kHopeless * best)
        field.push_back(&entrant);
    }
    const Clock::time_point end = Clock::now() + kTimeForRounds;
    for (int round = 0; round < kMostRounds && (round == 0 || Clock::now() < end); ++round) {
      for (Entrant *entrant : field)
        time(*entrant);
      std::ranges::reverse(field);
    }
    collectTimes();
  }

  const trace::Sample &sample_;
  const PendingLaunch &launch_;
  GpuMemory &memory_;
  ReplayLog &log_;
  std::vector<Place> places_;
  Snapshot snapshot_;
  std::map<trace::Address, std::uint64_t> initialHashes_;
  trace::SampleResult result_{sample_.id};
  std::deque<Entrant> entrants_;
  std::vector<std::vector<double> *> awaited_;
  /// By buffer and hash.
  std::map<std::pair<std::size_t, std::uint64_t>, trace::Contents> stored_;
  Clock::duration ownWait_{};
};

} // namespace

trace::SampleResult holdContest(const trace::Sample &sample, const PendingLaunch &launch,
                                const Allocations &allocations, GpuMemory &memory, ReplayLog &log) {
  if (!launch.isPlain)
    return {sample.id, "the launch is cooperative, or has attributes or packed arguments"};
  if (launch.shape != sample.shape)
    return {sample.id, "the program's launches vary from run to run"};
  try {
    require(cuCtxSynchronize());
    const Filler filler(sample.fillings, launch, allocations, memory);
    return Contest(sample, launch, allocations, memory, log).hold();
  } catch (const std::exception &error) {
    return {sample.id, error.what()};
  }
}

} // namespace cuopt::gpu
