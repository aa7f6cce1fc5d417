"""TensorBoard scalars, under the original's tags."""

import time

from gnn_lspe.train.run_folder import RunFolder
from gnn_lspe.train.task import Epoch, Task


class ScalarLog:
    """Mirrors a run's history. It starts afresh after a resume, so no epoch is missing or doubled.

    It writes in the calling thread, where `SummaryWriter` would lose the error of a full disk.
    """

    def __init__(self, folder: RunFolder, task: Task) -> None:
        from tensorboardX.event_file_writer import EventsWriter

        self.writer = EventsWriter(str(folder.fresh_tensorboard_folder() / "events"))
        self.columns = {"train/_loss": "train_loss", "val/_loss": "valid_loss", "learning_rate": "learning_rate"}
        for prefix, column in (("train", "train"), ("val", "valid"), ("test", "test")):
            self.columns |= {f"{prefix}/_{tag}": column for tag in task.tags}
        self.metric, self.written = task.metric, 0

    def catch_up(self, history: list[Epoch]) -> None:
        from tensorboardX.proto.event_pb2 import Event

        for epoch in history[self.written :]:
            event = Event(wall_time=time.time(), step=epoch["epoch"])
            parts = {
                f"val/_{self.metric}_{name.removeprefix('valid/')}": name for name in epoch if name.startswith("valid/")
            }
            for tag, column in (self.columns | parts).items():
                if epoch[column] is not None:
                    event.summary.value.add(tag=tag, simple_value=epoch[column])
            self.writer.write_event(event)
        self.writer.flush()
        self.written = len(history)

    def close(self) -> None:
        self.writer.close()
