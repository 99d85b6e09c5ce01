#include "quality/time/lots_header.hpp"

#include <fmt/format.h>

#include "base/names.hpp"
#include "base/text.hpp"
#include "velours/error.hpp"

namespace velours::timing {
namespace {

/// A heading in the letters a to z alone, without accents and without a word for "of": "Date de début" is "datedebut".
std::string key_of(std::string_view heading) {
  // In UTF-8, À to ÿ are this byte and one more, whose lowest five bits are the same in either case.
  constexpr char latin_lead = '\xC3';
  constexpr std::string_view without_accents = "aaaaaaaceeeeiiiidnooooo ouuuuy y";
  std::string text = lower_case(heading);
  for (std::size_t i = 0; i + 1 < text.size(); ++i) {
    if (text[i] == latin_lead) text[i + 1] = without_accents[static_cast<unsigned char>(text[i + 1]) % 32U];
  }
  std::ranges::replace(text, '_', ' ');
  for (const std::string_view of : {" de ", " du ", " del ", " di ", " d'", " d’"}) {
    if (const std::size_t at = text.find(of); at != std::string::npos) text.erase(at, of.size());
  }
  std::erase_if(text, [](char letter) { return letter < 'a' || letter > 'z'; });
  return text;
}

/// One language's keys for each column, the likeliest first.
struct Vocabulary {
  Names id;
  Names start;
  Names end;
  Names start_date;
  Names end_date;
};

Names joined(std::initializer_list<Names> lists) {
  Names all;
  for (const Names& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

/// Each word of one list with each of the other, in both orders.
Names compounds(const Names& some, const Names& others) {
  Names all;
  for (const std::string& one : some) {
    for (const std::string& other : others) all.insert(all.end(), {one + other, other + one});
  }
  return all;
}

/// Words, and the stems that stand for them in compounds such as "Endzeit".
struct Words {
  Names lot;
  Names number;
  Names start;
  Names end;
  Names date;
  Names time;
};

/// English comes first. Plants mix it with their own language, so each of the others has its keys too.
const std::vector<Vocabulary>& vocabularies() {
  static const std::vector<Vocabulary> all = [] {
    const Vocabulary english{{"lotid", "lot", "lotno", "lotnumber", "batchid", "batch", "id", "name"},
                             {"starttime", "start", "from", "begin", "startdate"},
                             {"endtime", "end", "to", "until", "stop", "enddate"},
                             {"startdate", "date", "day"},
                             {"enddate"}};
    const Words french{{"lot"},
                       {"n", "no", "num", "numero", "id", "code"},
                       {"debut", "de", "du"},
                       {"fin", "arret", "a", "au"},
                       {"date", "jour"},
                       {"heure", "dateheure", "dateetheure"}};
    const Words german{{"charge", "chargen", "los", "partie"},
                       {"nr", "nummer", "id"},
                       {"beginn", "start", "anfang", "anfangs", "von"},
                       {"ende", "end", "stopp", "bis"},
                       {"datum"},
                       {"zeit", "uhrzeit", "zeitpunkt"}};
    const Words spanish{{"lote", "partida"},
                        {"n", "no", "num", "numero", "id", "codigo"},
                        {"inicio", "inicial", "comienzo", "desde"},
                        {"fin", "final", "finalizacion", "termino", "hasta"},
                        {"fecha", "dia"},
                        {"hora", "fechahora", "fechayhora"}};
    const Words italian{{"lotto", "partita"},
                        {"n", "nr", "num", "numero", "id", "codice"},
                        {"inizio", "da", "dal", "dalle"},
                        {"fine", "termine", "a", "al", "alle"},
                        {"data", "giorno"},
                        {"ora", "orario", "dataora", "dataeora"}};
    const Words dutch{{"partij", "batch", "lot", "charge"},
                      {"nr", "nummer", "id", "code"},
                      {"begin", "start", "aanvang", "aanvangs", "van"},
                      {"einde", "eind", "tot"},
                      {"datum", "dag"},
                      {"tijd", "tijdstip"}};
    std::vector made{english};
    for (const auto& [lot, number, start, end, date, time] : {french, german, spanish, italian, dutch}) {
      made.push_back({joined({compounds(lot, number), lot, english.id}),
                      joined({compounds(start, time), start, english.start, compounds(start, date)}),
                      joined({compounds(end, time), end, english.end, compounds(end, date)}),
                      joined({compounds(start, date), date, english.start_date}),
                      joined({compounds(end, date), english.end_date})});
    }
    return made;
  }();
  return all;
}

/// A row, read as a header.
class Header {
 public:
  explicit Header(const TableRow& row) : row_(row) {
    for (const std::string& cell : row.cells) keys_.push_back(key_of(cell));
  }

  /// None if a column that is needed or named is missing.
  [[nodiscard]] std::optional<LotsColumns> read(const Vocabulary& usual, const LotsHeadings& named) const {
    const auto id = column(named.id, usual.id);
    if (!id) return std::nullopt;
    const auto start = column(named.start, usual.start);
    const auto end = column(named.end, usual.end);
    const auto start_date = column(named.date, usual.start_date);
    const auto end_date = column(named.end_date, usual.end_date);
    if (!start || !end || (!named.date.empty() && !start_date) || (!named.end_date.empty() && !end_date))
      return std::nullopt;
    return LotsColumns{*id, {*start, start_date}, {*end, end_date}};
  }

  void expect_no_twin(std::optional<std::size_t> column, const std::string& name) const {
    if (!column) return;
    const auto is_named = [&](const std::string& cell) { return has_name(cell, name); };
    if ((name.empty() ? std::ranges::count(keys_, keys_[*column]) : std::ranges::count_if(row_.cells, is_named)) > 1)
      throw Error(fmt::format("line {}: two columns are called {}", row_.line, in_quotes(row_[*column])));
  }

 private:
  static bool has_name(std::string_view cell, std::string_view name) {
    return lower_case(cell) == lower_case(trimmed(name));
  }

  [[nodiscard]] std::optional<std::size_t> column(const std::string& name, const Names& usual) const {
    std::optional<std::size_t> best;
    std::size_t best_rank = usual.size();
    for (std::size_t i = 0; i < keys_.size(); ++i) {
      if (!name.empty() && has_name(row_[i], name)) return i;
      if (!name.empty() || keys_[i].empty()) continue;
      if (const std::size_t rank = index_of(usual, keys_[i]); rank < best_rank) {
        best = i;
        best_rank = rank;
      }
    }
    return best;
  }

  const TableRow& row_;
  Names keys_;
};

int date_column_count(const LotsColumns& columns) { return (columns.start.date ? 1 : 0) + (columns.end.date ? 1 : 0); }

}  // namespace

std::optional<LotsColumns> columns_of(const TableRow& row, const LotsHeadings& named) {
  if (row.cells.size() < 3) return std::nullopt;
  const Header header(row);
  // One language at a time, since one's word may mean something else in another. The one that explains most wins.
  std::optional<LotsColumns> best;
  for (const Vocabulary& usual : vocabularies()) {
    const std::optional<LotsColumns> found = header.read(usual, named);
    if (found && (!best || date_column_count(*found) > date_column_count(*best))) best = found;
  }
  if (!best) return std::nullopt;
  header.expect_no_twin(best->id, named.id);
  header.expect_no_twin(best->start.time, named.start);
  header.expect_no_twin(best->end.time, named.end);
  header.expect_no_twin(best->start.date, named.date);
  header.expect_no_twin(best->end.date, named.end_date);
  return best;
}

}  // namespace velours::timing
