"""Reports from Lightning: `Trainer(..., callbacks=[FleetpulseCallback()])`."""

import importlib
import importlib.util
import math
import time
from typing import TYPE_CHECKING, Any

from fleetpulse._log import never_raises
from fleetpulse._schema import Descriptors
from fleetpulse._training import Training

__all__ = ["FleetpulseCallback"]


def _callback_of_each_package() -> type:
    """Lightning is published under two names, and each one's Trainer takes only its own class."""
    names = ["lightning.pytorch", "pytorch_lightning"]
    installed = [name for name in names if importlib.util.find_spec(name.partition(".")[0])]
    bases = (importlib.import_module(name).Callback for name in installed or names)
    return type("Callback", tuple(bases), {})


if TYPE_CHECKING:
    from lightning.pytorch import Callback
else:
    Callback = _callback_of_each_package()

_PRECISIONS = {"bf16": "bf16", "16": "fp16", "32": "fp32"}


class FleetpulseCallback(Callback):
    """Takes the keyword arguments of `fleetpulse.Reporter`, which win over what it finds."""

    def __init__(self, **options: Any) -> None:
        self._training = Training(options)
        self._validation_began = time.monotonic()
        # Lightning tells of a save only before it writes, so it is over at the next hook.
        self._save: tuple[int, float] | None = None

    @never_raises
    def on_train_start(self, trainer: Any, pl_module: Any) -> None:
        self._save = None
        found: Descriptors = {}
        _describe(found, trainer, pl_module)
        self._training.begin(trainer.global_step, trainer.global_rank, found)

    @never_raises
    def on_train_batch_start(self, *args: Any, **kwargs: Any) -> None:
        self._finish_save()

    @never_raises
    def on_train_batch_end(self, trainer: Any, *args: Any, **kwargs: Any) -> None:
        self._training.reporter.progress(trainer.global_step)

    @never_raises
    def on_train_epoch_end(self, trainer: Any, pl_module: Any) -> None:
        self._finish_save()

    @never_raises
    def on_train_epoch_start(self, trainer: Any, pl_module: Any) -> None:
        self._finish_save()

    @never_raises
    def on_validation_start(self, trainer: Any, pl_module: Any) -> None:
        self._finish_save()
        self._validation_began = time.monotonic()

    @never_raises
    def on_validation_end(self, trainer: Any, pl_module: Any) -> None:
        duration_s = time.monotonic() - self._validation_began
        self._training.reporter.paused(duration_s=duration_s, reason="evaluation")

    @never_raises
    def on_save_checkpoint(self, trainer: Any, pl_module: Any, checkpoint: Any) -> None:
        self._finish_save()
        self._save = (trainer.global_step, time.monotonic())

    @never_raises
    def on_fit_end(self, trainer: Any, pl_module: Any) -> None:
        self._finish_save()
        self._training.end()

    @never_raises
    def on_exception(self, trainer: Any, pl_module: Any, exception: BaseException) -> None:
        self._save = None  # It may be what failed.
        self._training.end(exception)

    def _finish_save(self) -> None:
        if self._save:
            (step, began), self._save = self._save, None
            self._training.reporter.checkpointed(step, duration_s=time.monotonic() - began)


@never_raises
def _describe(found: Descriptors, trainer: Any, module: Any) -> None:
    """Fills `found` as far as it can, and leaves out what sharding makes uncertain."""
    found["precision"] = _PRECISIONS.get(str(trainer.precision).partition("-")[0])
    is_replicated = type(trainer.strategy).__name__ in ("SingleDeviceStrategy", "DDPStrategy")
    # `global_step` counts the steps of every optimizer.
    if len(trainer.optimizers) == 1:
        if math.isfinite(total := trainer.estimated_stepping_batches) and total > 0:
            found["total_steps"] = int(total)
        if per_process := getattr(trainer.train_dataloader, "batch_size", None):
            sampling = getattr(trainer.strategy, "distributed_sampler_kwargs", None) or {}
            replicas = sampling.get("num_replicas", trainer.world_size)
            found["batch_size"] = per_process * trainer.accumulate_grad_batches * replicas
    if is_replicated:
        found["params"] = sum(parameter.numel() for parameter in module.parameters())
