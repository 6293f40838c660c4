#include "formats/tabular/grid_parts.h"

#include <unordered_map>

#include "formats/tabular/collision_detector.h"

namespace penstock::tabular {
namespace {

constexpr size_t kMaxComparedValues = 1 << 18;  // The total over all checked columns.

}  // namespace

Result<ReadRowFunction> ReopenPart(const Grid& grid, const GridPart& part) {
  if (part.row_cache) return part.row_cache->CreateReader();
  return std::bind_front(&RowReader::Next, TRY(grid.open_rows(part.input, grid.options)));
}

Result<> DetectCollisions(Grid& grid, const std::vector<size_t>& column_indexes,
                          const Context& context) {
  std::unordered_map<size_t, CollisionDetector> detectors;
  for (const size_t index : column_indexes) {
    detectors.emplace(index, kMaxComparedValues / column_indexes.size());
  }
  for (const GridPart& part : grid.parts) {
    if (detectors.empty()) break;
    const FileContext file{.name = part.input.name, .line_label = part.GetLineLabel()};
    ReadRowFunction read_row = TRY(ReopenPart(grid, part));
    RowClassifier classifier(part, grid.options);
    for (Row row; !detectors.empty() && TRY(read_row(row));) {
      TRY(context.CheckActive());
      const RowKind row_kind =
          row.line < part.first_line ? RowKind::kEmpty : classifier.ClassifyRow(row);
      if (row_kind == RowKind::kEnd) break;
      if (row_kind != RowKind::kData) continue;
      for (size_t i = 0; i < std::min(row.cells.size(), part.column_index_by_cell.size()); ++i) {
        const size_t index = part.column_index_by_cell[i];
        const auto entry = detectors.find(index);
        if (entry != detectors.end() &&
            entry->second.ObserveCell(row.cells[i], row.line, file, grid.names[index],
                                      grid.plans[index])) {
          detectors.erase(entry);
        }
      }
    }
  }
  return {};
}

}  // namespace penstock::tabular
