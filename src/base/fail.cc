#include "base/fail.h"

namespace infeed {

void rethrow_with_prefix(std::string_view prefix) {
  try {
    throw;
  } catch (const LocatedError&) {
    throw;
  } catch (const MisfitError& error) {
    fail<MisfitError>("{}{}", prefix, error.what());
  } catch (const SkippedError& error) {
    fail<SkippedError>("{}{}", prefix, error.what());
  } catch (const AdvisedError& error) {
    fail<AdvisedError>("{}{}", prefix, error.what());
  } catch (const DataError& error) {
    fail<DataError>("{}{}", prefix, error.what());
  } catch (const StorageError& error) {
    fail<StorageError>("{}{}", prefix, error.what());
  }
}

}  // namespace infeed
