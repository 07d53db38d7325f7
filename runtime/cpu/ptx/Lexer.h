#pragma once

#include <string_view>

namespace cuopt::cpu {

/// Splits PTX into names, numbers, .directives, "strings" and single characters.
class Lexer {
public:
  explicit Lexer(std::string_view text) : text_(text) { next(); }

  /// Empty at the end of the text.
  std::string_view peek() const { return token_; }
  bool atEnd() const { return token_.empty(); }
  bool atNumber() const;
  bool atName() const;

  std::string_view next();
  bool accept(std::string_view token);
  void expect(std::string_view token);

  /// Skips the current token and the rest of its line.
  void skipLine();
  void skipPast(std::string_view token);
  /// Skips from a '{' to its '}' and returns that text.
  std::string_view skipBraces();

  [[noreturn]] void reject() const;

private:
  void skipBlanks();
  std::size_t endOfToken() const;

  std::string_view text_;
  std::size_t position_ = 0;
  std::string_view token_;
};

} // namespace cuopt::cpu
