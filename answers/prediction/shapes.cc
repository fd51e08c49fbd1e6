#include "answers/prediction/shapes.h"
namespace fleetpulse::answers {
json::Shape prediction_request_shape() {
  return json::shape_of<int>();
}  // TRANSITION
json::Shape prediction_shape() {
  return json::shape_of<int>();
}  // TRANSITION
json::Shape inference_request_shape() {
  return json::shape_of<int>();
}  // TRANSITION
json::Shape inference_prediction_shape() {
  return json::shape_of<int>();
}  // TRANSITION
json::Shape models_shape() {
  return json::shape_of<int>();
}  // TRANSITION
}  // namespace fleetpulse::answers
