"""The lifecycle that the detector and the classifier share."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict
from typing import Any, ClassVar

import rclpy.task
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from rclpy.qos import DurabilityPolicy, QoSProfile
from std_srvs.srv import Trigger
from vision_msgs.msg import LabelInfo, VisionInfo

from ..engine.faults import crashes
from ..errors import GpuInferError, StoppedError
from ..vision import Task
from . import diagnostics, messages, parameters
from .camera import Camera, steady_timer
from .process import RosLog
from .stream import Stream

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE

log = logging.getLogger(__name__)


class VisionNode(LifecycleNode):
    task_class: ClassVar[type[Task[Any]]]
    result_type: ClassVar[type]
    result_topic: ClassVar[str]
    to_message: ClassVar[Callable[..., Any]]

    def __init__(self) -> None:
        super().__init__(self.task_class.name)
        RosLog(self.get_logger())
        self.settings = parameters.declare(self, self.task_class)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.task: Task[Any] | None = None
        self.camera: Camera | None = None
        self.finished = False
        self._stream = Stream(self)
        self._loader = ThreadPoolExecutor(1, "gpu_infer loader")
        self._loading: Future[Task[Any]] | None = None
        self._load_error = ""
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._label_info = self.create_publisher(LabelInfo, "label_info", latched)
        self._vision_info = self.create_publisher(VisionInfo, "vision_info", latched)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._fatal: StoppedError | None = None
        self._wake = self.create_guard_condition(self._end_if_stopped)
        self.create_service(Trigger, "~/trigger", self._on_trigger)
        steady_timer(self, 1.0, self._publish_diagnostics)
        # In a group of their own, so that other callbacks run while these await the model.
        transitions = MutuallyExclusiveCallbackGroup()
        service = next(service for service in self.services if service.srv_type is ChangeState)
        service.callback, service.callback_group = (
            self._loading_first(service.callback),
            transitions,
        )
        transitions.add_entity(service)
        if self.settings.autostart:
            self.create_guard_condition(self._autostart, transitions).trigger()

    async def _autostart(self) -> None:
        await self._loaded()
        if self.task:  # a lifecycle manager came first
            return
        if self.trigger_configure() != SUCCESS:
            raise GpuInferError("The model did not load.")
        self.trigger_activate()

    def _loading_first(self, change_state: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
        async def callback(request: Any, response: Any) -> Any:
            wish = request.transition
            if wish.label == "configure" or wish.id == Transition.TRANSITION_CONFIGURE:
                await self._loaded()
            try:
                return change_state(request, response)
            except RuntimeError as error:  # rclpy lets an impossible transition end the process
                log.warning("The transition is not possible now: %s", error)
                return response

        return callback

    async def _loaded(self) -> None:
        """Load the model on another thread, so that the executor goes on answering."""
        if self.task:
            return
        done = rclpy.task.Future(executor=self.executor)

        def wake(_: object) -> None:
            done.set_result(None)
            self._wake.trigger()

        self._load().add_done_callback(wake)
        await done

    def _load(self) -> "Future[Task[Any]]":
        if not self._loading:
            log.info(
                "Loading %s. The first start on a device compiles kernels.", self.settings.model
            )
            self._loading = self._loader.submit(self.task_class, **asdict(self.settings))
        return self._loading

    def on_configure(self, state: Any) -> Any:
        try:
            self.task = self._load().result()
        except Exception as error:  # rclpy would swallow it without a word
            log.error("%s", error, exc_info=not isinstance(error, GpuInferError))
            self._load_error = str(error)
            if isinstance(error, StoppedError):
                self.stop(error)
            return FAILURE
        finally:
            self._loading = None
        self._load_error = ""
        self._publish_info()
        return SUCCESS

    def on_activate(self, state: Any) -> Any:
        self.camera = Camera(self, self.settings, self._stream.on_image)
        return SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        camera, self.camera = self.camera, None
        if camera:
            camera.close()
        return SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        self.on_deactivate(state)
        task, self.task = self.task, None
        if task:
            self._loader.submit(task.close)
        return SUCCESS

    def on_error(self, state: Any) -> Any:
        log.error(
            "A transition out of '%s' failed, and the node is unconfigured again.", state.label
        )
        return self.on_cleanup(state)

    def on_shutdown(self, state: Any) -> Any:
        return self.on_cleanup(state)

    def stop(self, error: StoppedError) -> None:
        """From any thread: end the process, for the launch file to start again."""
        self._fatal = error
        self._wake.trigger()

    def _end_if_stopped(self) -> None:
        if self._fatal:
            raise self._fatal

    def close(self) -> None:
        self.camera = None
        crashes.excuse()
        if self.task:
            self.task.close()
        self._stream.close()

    def _on_parameters(self, changes: list[Any]) -> SetParametersResult:
        try:
            settings = parameters.validate(changes, self.settings, bool(self.task or self._loading))
            if self.task:
                self.task.check_classes(settings.classes)
            elif self._loading and settings.classes != self.settings.classes:
                raise GpuInferError("classes cannot be checked until the model has loaded.")
        except GpuInferError as error:
            return SetParametersResult(successful=False, reason=str(error))
        before, self.settings = self.settings, settings
        if self.task and settings.confidence_threshold != before.confidence_threshold:
            self._publish_info()
        return SetParametersResult(successful=True)

    def _on_trigger(self, request: Any, response: Any) -> Any:
        self._stream.triggered = response.success = self.camera is not None
        response.message = (
            "The next frame will be processed." if self.camera else "The node is not active."
        )
        return response

    def _publish_info(self) -> None:
        assert self.task
        stamp = self.get_clock().now().to_msg()
        threshold = self.settings.confidence_threshold if self.task.name == "detector" else 0.0
        self._label_info.publish(messages.label_info(stamp, self.task.labels, threshold))
        labels_topic = self.resolve_topic_name("label_info")
        self._vision_info.publish(messages.vision_info(stamp, self.settings.model, labels_topic))

    def _publish_diagnostics(self) -> None:
        statistics, device = self._stream.statistics, self.task.report.device if self.task else ""
        engine: diagnostics.Status
        if self.task:
            engine = diagnostics.engine_status(self.task.report, self.settings, statistics)
        elif self._loading:
            engine = (
                diagnostics.WARN,
                f"Loading {self.settings.model} and compiling its kernels",
                {},
            )
        elif self._load_error:
            engine = diagnostics.ERROR, self._load_error, {}
        else:
            engine = diagnostics.WARN, "The node is not configured", {}
        parts = {
            "engine": engine,
            "input": diagnostics.input_status(self.camera, self.settings, statistics),
        }
        array = DiagnosticArray()
        array.header.stamp = self.get_clock().now().to_msg()
        for part, (level, text, values) in parts.items():
            values["namespace"] = self.get_namespace()
            array.status.append(
                messages.status(f"{self.get_name()}: {part}", level, text, device, values)
            )
        self._diagnostics.publish(array)
