#include "runtime/cpu/ptx/Lexer.h"

#include "runtime/cpu/Errors.h"

#include <algorithm>

namespace cuopt::cpu {
namespace {

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isLetter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool startsName(char c) { return isLetter(c) || c == '_' || c == '$' || c == '%'; }
bool continuesName(char c) { return isLetter(c) || isDigit(c) || c == '_' || c == '$'; }

} // namespace

bool Lexer::atNumber() const { return !atEnd() && isDigit(token_.front()); }

bool Lexer::atName() const { return !atEnd() && startsName(token_.front()); }

std::string_view Lexer::next() {
  const std::string_view current = token_;
  skipBlanks();
  token_ = text_.substr(position_, endOfToken() - position_);
  position_ += token_.size();
  return current;
}

bool Lexer::accept(std::string_view token) {
  if (token_ != token)
    return false;
  next();
  return true;
}

void Lexer::expect(std::string_view token) {
  if (!accept(token))
    reject();
}

void Lexer::skipLine() {
  position_ = std::min(text_.find('\n', position_), text_.size());
  next();
}

void Lexer::skipPast(std::string_view token) {
  while (!atEnd() && token_ != token)
    next();
  expect(token);
}

std::string_view Lexer::skipBraces() {
  const char *begin = token_.data();
  expect("{");
  for (int depth = 1; !atEnd();) {
    const std::string_view token = next();
    if (token == "{")
      ++depth;
    else if (token == "}" && --depth == 0)
      return {begin, token.data() + 1};
  }
  reject();
}

void Lexer::reject() const {
  if (atEnd())
    throw Unsupported("PTX that ends early");
  const std::string_view rest = text_.substr(position_ - token_.size(), 60);
  throw Unsupported("the PTX syntax at '" + std::string(rest.substr(0, rest.find('\n'))) + "'");
}

void Lexer::skipBlanks() {
  while (position_ < text_.size()) {
    const std::string_view rest = text_.substr(position_);
    if (static_cast<unsigned char>(rest.front()) <= ' ')
      ++position_;
    else if (rest.starts_with("//"))
      position_ += std::min(rest.find('\n'), rest.size());
    else if (rest.starts_with("/*"))
      position_ += std::min(rest.find("*/", 2), rest.size() - 2) + 2;
    else
      break;
  }
}

std::size_t Lexer::endOfToken() const {
  const auto at = [&](std::size_t index) { return index < text_.size() ? text_[index] : '\0'; };
  const char first = at(position_);
  std::size_t end = position_ + 1;
  if (first == '"')
    return std::min(text_.find('"', end), text_.size() - 1) + 1;
  if (!startsName(first) && !isDigit(first) && first != '.')
    return std::min(end, text_.size());
  // A mnemonic keeps its modifiers, but ".reg.b32" is two directives.
  const bool keepsDots = first != '.';
  const bool isDecimal = isDigit(first) && !(first == '0' && isLetter(at(end)));
  for (;; ++end) {
    const char c = at(end);
    const bool isExponentSign = isDecimal && (c == '-' || c == '+') && (at(end - 1) | 0x20) == 'e';
    if (c == ':' && at(end + 1) == ':')
      ++end;
    else if (!continuesName(c) && !(c == '.' && keepsDots) && !isExponentSign)
      return end;
  }
}

} // namespace cuopt::cpu
