#include "rewriter/verify/Trace.h"

#include "rewriter/support/Text.h"

#include <nlohmann/json.hpp>

#include <fstream>

namespace cuopt {
namespace {

using nlohmann::json;

class Reader {
public:
  Reader(const fs::path &folder, const Renaming &renaming, Trace &trace)
      : renaming_(renaming), trace_(trace),
        data_(readFile(folder / trace::kDataFile).value_or("")) {}

  void add(const json &event) {
    const std::string kind = event.at("event");
    const std::string kernel = signature(event.value("kernel", ""));
    if (kind == "start" && std::exchange(started_, true))
      trace_.unsupported.insert("several processes that use CUDA");
    else if (kind == "finish")
      trace_.complete = true;
    else if (kind == "output" || kind == "wrote")
      observe(event, kernel);
    else if (kind == "bound")
      bind(event, kernel);
    else if (kind == "timed")
      addLaunches(event, kernel);
    else if (kind == "variable")
      trace_.variables[event.at("buffer")] = event.at("symbol");
    else if (kind == "probe")
      trace_.threads[kernel] =
          std::max(trace_.threads[kernel], event.at("threads").get<std::uint64_t>());
    else if (kind == "failed")
      trace_.failures.emplace(kernel, event.at("why"));
    else if (kind == "unsupported")
      trace_.unsupported.insert(event.at("what").get<std::string>());
    else if (kind == "cost")
      trace_.costs[kernel] +=
          {event.at("launches"), event.at("nanoseconds"), event.at("sectors"),
           event.at("barriers"), event.at("atomics"),     event.at("bank_conflicts")};
  }

private:
  const std::string &signature(const std::string &symbol) {
    const auto [entry, isNew] = signatures_.try_emplace(symbol);
    if (isNew) {
      entry->second = signatureOf(symbol);
      if (const auto original = renaming_.find(entry->second); original != renaming_.end())
        entry->second = original->second;
    }
    return entry->second;
  }

  void bind(const json &event, const std::string &kernel) {
    trace_.bindings.emplace(event.at("buffer"),
                            std::pair(kernel, event.at("parameter").get<std::size_t>()));
    trace_.bufferSizes[event.at("buffer")] = event.at("size");
  }

  void addLaunches(const json &event, const std::string &kernel) {
    for (const json &launch : event.at("launches"))
      trace_.launches[kernel].push_back({{launch.at(0), launch.at(1), launch.at(2)}, launch.at(3)});
  }

  void observe(const json &event, const std::string &kernel) {
    Observation seen{kernel, event.value("launch", std::uint64_t{0}), event.at("buffer"),
                     event.at("size"), event.at("hash")};
    const std::int64_t at = event.at("at");
    if (at >= 0 && at + seen.size <= data_.size())
      seen.bytes = std::make_shared<std::string>(data_, at, seen.size);
    trace_.observations.push_back(std::move(seen));
  }

  const Renaming &renaming_;
  Trace &trace_;
  std::string data_;
  bool started_ = false;
  std::map<std::string, std::string> signatures_;
};

} // namespace

Trace readTrace(const fs::path &folder, const Finished &finished, const Renaming &renaming) {
  Trace trace{.status = finished.status,
              .timedOut = finished.timedOut,
              .lastOutput = firstError(finished.output)};
  Reader reader(folder, renaming, trace);
  std::ifstream events(folder / trace::kEventsFile);
  try {
    for (std::string line; std::getline(events, line);)
      reader.add(json::parse(line));
  } catch (const json::exception &) {
    trace.complete = false; // The program died in the middle of a line.
  }
  return trace;
}

} // namespace cuopt
