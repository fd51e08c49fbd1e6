#include "models/learning/pooled_regression.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/statistics.h"
#include "models/learning/cancellation.h"

namespace fleetpulse::learning {
namespace {

using Eigen::Index;
using Matrix = Eigen::MatrixXd;
using Vector = Eigen::VectorXd;
using Cholesky = Eigen::LLT<Matrix>;

/// The observations' terms, gathered by key.
class Design {
 public:
  struct Entry {
    std::uint32_t row;
    float value;
  };
  struct Column {
    Key key;
    std::uint32_t group;
    std::span<const Entry> entries;  ///< In order of row.
    double information = 0;          ///< The precision that the rows alone give its coefficient.

    double dot(const Vector& by_row) const {
      double sum = 0;
      for (const Entry& entry : entries) {
        sum += entry.value * by_row[entry.row];
      }
      return sum;
    }

    void add_to(Eigen::Ref<Vector> by_row, double scale) const {
      for (const Entry& entry : entries) {
        by_row[entry.row] += scale * entry.value;
      }
    }
  };

  explicit Design(std::span<const Observation> observations)
      : targets_(std::ssize(observations)), noise_(std::ssize(observations)) {
    std::vector<std::size_t> ends;
    std::vector<std::uint32_t> column_of_entry;
    // A workload's few observations share about half of their terms.
    const std::size_t likely = observations.empty() ? 0 : 3 * observations.front().terms.size();
    index_.reserve(likely);
    columns_.reserve(likely);
    ends.reserve(likely);
    column_of_entry.reserve(2 * likely);
    for (const Observation& observation : observations) {
      for (const Term& term : observation.terms) {
        const auto [found, is_new] = index_.try_emplace(term.key, columns_.size());
        if (is_new) {
          columns_.push_back({term.key, term.group, {}});
          ends.push_back(0);
        }
        ++ends[found->second];
        column_of_entry.push_back(found->second);
      }
    }
    entries_.resize(column_of_entry.size());
    for (std::size_t column = 0, begin = 0; column < columns_.size(); ++column) {
      columns_[column].entries = std::span{entries_}.subspan(begin, ends[column]);
      begin += std::exchange(ends[column], begin);
    }
    auto column = column_of_entry.begin();
    for (std::uint32_t row = 0; row < observations.size(); ++row) {
      targets_[row] = observations[row].target;
      noise_[row] = observations[row].noise_variance;
      for (const Term& term : observations[row].terms) {
        columns_[*column].information += square(term.value) / noise_[row];
        entries_[ends[*column++]++] = {row, term.value};
      }
    }
  }
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  const std::vector<Column>& columns() const { return columns_; }
  const Vector& targets() const { return targets_; }
  const Vector& noise() const { return noise_; }

  const Column* find(Key key) const {
    const auto found = index_.find(key);
    return found == index_.end() ? nullptr : &columns_[found->second];
  }

  /// The lower triangle of the targets' prior covariance. If these rows are part of a `whole`, each
  /// coefficient has only the variance that the other rows leave it.
  Matrix covariance(std::span<const double> variances, const Design* whole = nullptr) const {
    Matrix lower = noise_.asDiagonal();
    for (const Column& column : columns_) {
      const double known =
          whole == nullptr ? 0 : whole->find(column.key)->information - column.information;
      const double variance = 1 / (1 / variances[column.group] + std::max(0.0, known));
      for (Column rest = column; !rest.entries.empty(); rest.entries = rest.entries.subspan(1)) {
        const Entry& first = rest.entries.front();
        rest.add_to(lower.col(first.row), variance * first.value);
      }
    }
    return lower;
  }

  /// `covariance(variances) * by_row`, in time linear in the number of terms.
  Vector covariance_times(const Vector& by_row, std::span<const double> variances) const {
    Vector product = noise_.cwiseProduct(by_row);
    for (const Column& column : columns_) {
      column.add_to(product, variances[column.group] * column.dot(by_row));
    }
    return product;
  }

 private:
  absl::flat_hash_map<Key, std::uint32_t> index_;
  std::vector<Column> columns_;
  std::vector<Entry> entries_;
  Vector targets_;
  Vector noise_;
};

Cholesky factorise(const Matrix& lower) {
  Cholesky factors{lower};
  if (factors.info() != Eigen::Success) {
    throw std::runtime_error("the regression's covariance is not positive definite");
  }
  return factors;
}

/// The inverse of the covariance. Each bottom-right block depends only on that block of the
/// Cholesky factor, so solving from the diagonal down takes a third of the time of a full solve.
Matrix precision_of(const Design& design, std::span<const double> variances) {
  constexpr Index kColumns = 48;
  const Cholesky factors = factorise(design.covariance(variances));
  const Index size = factors.rows();
  Matrix precision = Matrix::Identity(size, size);
  for (Index first = 0; first < size; first += kColumns) {
    const Index rest = size - first;
    const auto corner = factors.matrixLLT().bottomRightCorner(rest, rest);
    auto columns = precision.block(first, first, rest, std::min(kColumns, rest));
    corner.triangularView<Eigen::Lower>().solveInPlace(columns);
    corner.adjoint().triangularView<Eigen::Upper>().solveInPlace(columns);
  }
  return precision.selfadjointView<Eigen::Lower>();
}

/// xᵀ·matrix·x for the column x and a symmetric matrix.
double quadratic_form(const Matrix& matrix, const Design::Column& column) {
  double sum = 0;
  for (auto first = column.entries.begin(); first != column.entries.end(); ++first) {
    double inner = first->value * matrix(first->row, first->row);
    for (auto second = first + 1; second != column.entries.end(); ++second) {
      inner += 2 * second->value * matrix(second->row, first->row);
    }
    sum += first->value * inner;
  }
  return sum;
}

/// The evidence for one group's variance. The marginal likelihood peaks where the two fields are
/// equal.
struct Evidence {
  double fitted = 0;      ///< The coefficients' squared means, in units of the variance.
  double determined = 0;  ///< The effective number of parameters.
};

std::vector<Evidence> weigh_evidence(const Design& design, std::span<const double> variances) {
  const Matrix precision = precision_of(design, variances);
  const Vector dual = precision * design.targets();
  std::vector<Evidence> evidence(variances.size());
  for (const Design::Column& column : design.columns()) {
    const double variance = variances[column.group];
    evidence[column.group].fitted += variance * square(column.dot(dual));
    evidence[column.group].determined += variance * quadratic_form(precision, column);
  }
  return evidence;
}

template <class Visit>
void for_each_block(std::span<const Observation> observations, const std::stop_token& stop,
                    Visit visit) {
  const std::size_t blocks = (observations.size() + kBlockSize - 1) / kBlockSize;
  for (std::size_t block = 0; block < blocks; ++block) {
    throw_if_stopped(stop);
    const std::size_t begin = observations.size() * block / blocks;
    const std::size_t end = observations.size() * (block + 1) / blocks;
    visit(Design{observations.subspan(begin, end - begin)}, begin);
  }
}

/// Solves covariance · dual = targets by conjugate gradients. Each block's exact factors are the
/// preconditioner, so one block takes one step.
Vector solve_dual(const Design& design, const std::vector<Cholesky>& blocks,
                  std::span<const double> variances, const std::stop_token& stop) {
  constexpr int kMaxSteps = 500;
  constexpr double kTolerance = 0.1;  // Of the noise's standard deviation.
  const auto precondition = [&](Vector residual) {
    Index begin = 0;
    for (const Cholesky& block : blocks) {
      residual.segment(begin, block.rows()) =
          block.solve(Vector{residual.segment(begin, block.rows())});
      begin += block.rows();
    }
    return residual;
  };
  Vector residual = design.targets();
  Vector dual = Vector::Zero(residual.size());
  Vector direction = precondition(residual);
  double error = residual.dot(direction);
  const auto is_close = [&] {
    return (residual.array().square() / design.noise().array()).mean() < square(kTolerance);
  };
  for (int step = 0; step < kMaxSteps && error > 0 && (step == 0 || !is_close()); ++step) {
    throw_if_stopped(stop);
    const Vector product = design.covariance_times(direction, variances);
    const double length = error / direction.dot(product);
    dual += length * direction;
    residual -= length * product;
    const Vector preconditioned = precondition(residual);
    const double previous = std::exchange(error, residual.dot(preconditioned));
    direction = preconditioned + error / previous * direction;
  }
  return dual;
}

/// The prior variance of a sum of terms, and its covariance with each of a design's rows.
struct Projection {
  const Terms* of = nullptr;
  double variance = 0;
  Vector covariances;

  void project(const Terms& terms, const Design& design, std::span<const double> variances) {
    of = &terms;
    variance = 0;
    covariances.setZero(design.targets().size());
    for (const Term& term : terms) {
      variance += variances[term.group] * square(term.value);
      if (const Design::Column* column = design.find(term.key)) {
        column->add_to(covariances, variances[term.group] * term.value);
      }
    }
  }
};

/// How far `condition` relaxes its priors.
struct Relaxation {
  double offset_variance = 0;  ///< Of an offset common to all observations and queries.
  double scale = 1;            ///< Of every group's variance.
};

Relaxation relax(const Matrix& covariance, const Vector& targets) {
  constexpr double kMaxSquaredZ = 4;  // The squared z-score of two standard deviations.
  const Cholesky factors = factorise(covariance);
  const Vector weights = factors.solve(Vector{Vector::Ones(targets.size())});
  const double offset = weights.dot(targets) / weights.sum();
  const double chi_squared = targets.dot(factors.solve(targets)) - square(offset) * weights.sum();
  return {std::max(0.0, square(offset) - kMaxSquaredZ / weights.sum()),
          std::max(1.0, chi_squared / static_cast<double>(targets.size()) / kMaxSquaredZ)};
}

}  // namespace

std::vector<double> estimate_variances(std::span<const Observation> observations,
                                       std::span<const VariancePrior> priors,
                                       const std::stop_token& stop) {
  constexpr int kMaxRounds = 30;
  constexpr double kConvergedStep = 0.02;
  // The log of a variance's ratio to its prior is normal, around a mean that is itself normal.
  constexpr double kRatioPrecision = 1 / square(1.5);
  constexpr double kMeanPrecision = 1 / square(2.0);

  const Design design{observations};
  std::vector<double> variances(priors.size());
  std::ranges::transform(priors, variances.begin(), &VariancePrior::variance);
  std::vector<double> log_ratios(priors.size());
  double mean = 0;
  for (int round = 0; round < kMaxRounds && !observations.empty(); ++round) {
    throw_if_stopped(stop);
    const std::vector<Evidence> evidence = weigh_evidence(design, variances);
    // Each group's likelihood is taken as normal in its log ratio; all then move at once.
    std::vector<double> peaks(priors.size());
    std::vector<double> shrinkage_weight(priors.size());
    double weighted_peaks = 0;
    double weights = kMeanPrecision;
    for (std::size_t group = 0; group < priors.size(); ++group) {
      const auto [fitted, determined] = evidence[group];
      const double precision = std::max(fitted, determined) / 2;
      if (precision > 0) {
        peaks[group] = log_ratios[group] + (fitted - determined) / 2 / precision;
        shrinkage_weight[group] = precision / (precision + kRatioPrecision);
      }
      if (priors[group].pooled) {
        weighted_peaks += shrinkage_weight[group] * kRatioPrecision * peaks[group];
        weights += shrinkage_weight[group] * kRatioPrecision;
      }
    }
    mean = weighted_peaks / weights;
    double largest_step = 0;
    for (std::size_t group = 0; group < priors.size(); ++group) {
      const double next =
          std::lerp(priors[group].pooled ? mean : 0.0, peaks[group], shrinkage_weight[group]);
      largest_step = std::max(largest_step, std::abs(next - log_ratios[group]));
      log_ratios[group] = next;
      variances[group] = priors[group].variance * std::exp(next);
    }
    if (largest_step < kConvergedStep) {
      break;
    }
  }
  return variances;
}

std::vector<std::size_t> find_outliers(std::span<const Observation> observations,
                                       std::span<const double> variances, double min_gap,
                                       const std::stop_token& stop) {
  constexpr double kMinDeviations = 4;  // Standard deviations.
  std::vector<std::size_t> outliers;
  for_each_block(observations, stop, [&](const Design& block, std::size_t begin) {
    Matrix precision = precision_of(block, variances);
    Vector dual = precision * block.targets();
    std::vector<Index> kept(dual.size());
    std::iota(kept.begin(), kept.end(), 0);
    // A row's leave-one-out error is its dual over its precision.
    const auto z_score = [&](Index row) {
      const double gap = std::abs(dual[row]) / precision(row, row);
      return gap > min_gap ? gap * std::sqrt(precision(row, row)) : 0;
    };
    while (!kept.empty()) {
      const Index worst = std::ranges::max(kept, {}, z_score);
      if (z_score(worst) < kMinDeviations) {
        break;
      }
      outliers.push_back(begin + static_cast<std::size_t>(worst));
      std::erase(kept, worst);
      const Vector column = precision.col(worst);
      dual -= column * (dual[worst] / column[worst]);
      precision.noalias() -= column * (column.transpose() / column[worst]);
    }
  });
  return outliers;
}

Coefficients fit_coefficients(std::span<const Observation> observations,
                              std::span<const double> variances, const std::stop_token& stop) {
  const Design design{observations};
  std::vector<Cholesky> blocks;
  for_each_block(observations, stop, [&](const Design& block, std::size_t) {
    blocks.push_back(factorise(block.covariance(variances, &design)));
  });
  const Vector dual = solve_dual(design, blocks, variances, stop);
  Coefficients coefficients(design.columns().size());
  for (const Design::Column& column : design.columns()) {
    const double precision = 1 / variances[column.group] + column.information;
    coefficients[column.key] = {static_cast<float>(variances[column.group] * column.dot(dual)),
                                static_cast<float>(1 / precision)};
  }
  return coefficients;
}

std::vector<Normal> condition(std::span<const Observation> observations,
                              std::span<const Query> queries, std::span<const double> variances) {
  const Design design{observations};
  std::vector<Normal> results(queries.size());
  Matrix cross = Matrix::Zero(std::ssize(observations), std::ssize(queries));
  std::vector<Projection> parts;
  for (Index query = 0; query < cross.cols(); ++query) {
    parts.resize(std::max(parts.size(), queries[query].size()));
    auto part = parts.begin();
    for (const auto& [terms, scale] : queries[query]) {
      if (part->of != terms) {
        part->project(*terms, design, variances);
      }
      results[query].variance += part->variance * square(scale);
      cross.col(query) += part->covariances * scale;
      ++part;
    }
  }
  if (observations.empty()) {
    return results;
  }
  Matrix covariance = design.covariance(variances);
  const auto [offset_variance, scale] = relax(covariance, design.targets());
  covariance.array() = covariance.array() * scale + offset_variance;
  covariance.diagonal() -= (scale - 1) * design.noise();
  cross.array() = cross.array() * scale + offset_variance;
  const Matrix weights = factorise(covariance).solve(cross);
  for (Index query = 0; query < cross.cols(); ++query) {
    const double prior = results[query].variance * scale + offset_variance;
    results[query] = {weights.col(query).dot(design.targets()),
                      std::max(0.0, prior - weights.col(query).dot(cross.col(query)))};
  }
  return results;
}

}  // namespace fleetpulse::learning
