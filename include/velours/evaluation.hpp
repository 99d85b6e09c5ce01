// Holds a job against labels. docs/evaluating.md has the method.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "velours/composition.hpp"

namespace velours {

/// What annotations with `iscrowd` are. COCO sets it on heaps, and some tools on any painted mask.
enum class Crowds {
  unstated,  ///< Heaps where they plainly are. Otherwise the labels are refused.
  objects,
  ignore,
};

struct EvaluationOptions {
  std::string step = {};  ///< Whose instances to judge. By default the last step that gives any.
  double min_score = 0;   ///< For the matches, the shares and the worst photos. AP takes every instance.
  /// Classes that have no share. Without these and `rest`, both follow the job's composition, if it has one.
  std::vector<std::string> ignore = {};
  std::string rest = {};  ///< The class of the pixels that no object covers.
  /// Where evaluation.html and evaluation.json go. By default the job's folder.
  std::filesystem::path folder = {};
  Crowds crowds = Crowds::unstated;
  /// New names for classes, whether they are the labels' or the job's.
  std::map<std::string, std::string> class_map = {};
};

struct Accuracy;

struct Evaluation {
  /// As pycocotools gives it. Absent where nothing is labelled.
  struct AveragePrecision {
    std::optional<double> mean;  ///< Over the IoUs from 0.5 to 0.95.
    std::optional<double> at_50;
    std::optional<double> at_75;
  };

  struct Class {
    std::string name;
    std::size_t labelled = 0;  ///< Without crowds.
    std::size_t found = 0;
    std::size_t right = 0;  ///< Found on a labelled object of this class.
    AveragePrecision box = {};
    AveragePrecision mask = {};
    std::optional<double> true_share = {};  ///< Absent if the class is ignored, or there is no material.
    std::optional<double> measured_share = {};
  };

  /// One cell of the confusion matrix. An empty name stands for no object.
  struct Confusion {
    std::string labelled;
    std::string found;
    std::size_t count = 0;
  };

  /// What the instances that score at least `min_score` give.
  struct Figures {
    double min_score = 0;
    AveragePrecision box = {};
    AveragePrecision mask = {};
    std::optional<double> precision = {};
    std::optional<double> recall = {};
    std::vector<Class> classes = {};
    std::vector<Confusion> confusion = {};  ///< The cells that are not 0.
  };

  struct WorstPhoto {
    std::string name;
    std::size_t missed = 0;
    std::size_t false_alarms = 0;
    std::size_t misnamed = 0;
    double wrong_pixels = 0;  ///< The part of the photo that has another class than in the labels.
  };

  /// Whether the model can settle one of the limits of the job's composition.
  struct Fitness {
    Limit limit;
    /// For a long lot that is seen whole: the true shares up to which, or from which, it would pass and fail. Each is
    /// absent if no lot would.
    std::optional<double> passes = {};
    std::optional<double> fails = {};
    bool is_good_enough = false;  ///< A lot that uses half of what the limit allows would pass.
    std::string answer = {};      ///< All this as a sentence or two.
  };

  std::string step;
  Lot lot;  ///< The photos that were compared, and the labelled ones that failed in the job.
  Figures figures;
  std::vector<Figures> by_min_score;
  std::vector<WorstPhoto> worst;
  std::vector<std::string> remarks;  ///< Sentences on what was left out, and on what the figures cannot show.
  std::filesystem::path page_file;
  std::filesystem::path json_file;
  /// Sentences to read first, if the labels and the job seem to name their classes differently.
  std::string class_mismatch;
  std::vector<Fitness> fitness;
  std::vector<ClassAccuracy> rates;
  std::optional<Rate> recall;  ///< Of all classes by count, with its interval.
  /// What a composition takes from the JSON file. Null if the model may have been trained on all the photos.
  std::shared_ptr<const Accuracy> accuracy;
};

/// `labels` is a file or folder of any kind in docs/labels.md. Writes the page and the JSON file. Throws Error if the
/// job and the labels have no photo in common, or disagree on a photo's size.
VELOURS_API Evaluation evaluate_job(const std::filesystem::path& job_folder, const std::filesystem::path& labels,
                                    const EvaluationOptions& options = {});

/// Such as "0.758", or "–" for none.
VELOURS_API std::string precision_text(std::optional<double> average_precision);

}  // namespace velours
