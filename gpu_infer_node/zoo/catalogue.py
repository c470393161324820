"""One row for each named model."""

from dataclasses import dataclass

from .sources import Safetensors, Url


@dataclass(frozen=True)
class NamedModel:
    name: str
    task: str
    about: str
    source: Url | Safetensors
    crop_fraction: float = 1.0


MODELS = {
    model.name: model
    for model in [
        NamedModel(
            "yolox-nano",
            "detector",
            "Megvii's YOLOX-Nano: 80 COCO classes at 416x416, Apache-2.0",
            Url(
                "https://github.com/Megvii-BaseDetection/YOLOX/releases/download/0.1.1rc0/"
                "yolox_nano.onnx",
                "c789161ed43c8269fcd4e67c67eeeb4e80c622da2eb296a20bc6007bd18a0b7d",
            ),
        ),
        NamedModel(
            "detr-resnet-50",
            "detector",
            "Meta's DETR: COCO's classes at 512x512, Apache-2.0; about 50 times YOLOX-Nano's work",
            Safetensors(
                "facebook/detr-resnet-50",
                "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
                "830f5e2eeaada8c8c8281779dcc8ab12833972eb8514ed0a35be6c1d4420ad81",
                "detr",
            ),
        ),
        NamedModel(
            "mobilenetv3-small",
            "classifier",
            "timm's MobileNetV3-small: 1000 ImageNet classes at 224x224, Apache-2.0",
            Safetensors(
                "timm/mobilenetv3_small_100.lamb_in1k",
                "76b303ec28c466e9df37f4745dfb7aef20ab87ae",
                "46d2c063b18125884c48937afa4c49e18128869e52e8db96df48bf0a4d7ff697",
                "mobilenet_v3_small",
            ),
            crop_fraction=0.875,
        ),
        NamedModel(
            "resnet18",
            "classifier",
            "timm's ResNet-18: 1000 ImageNet classes at 224x224, Apache-2.0",
            Safetensors(
                "timm/resnet18.a1_in1k",
                "491b427b45c94c7fb0e78b5474cc919aff584bbf",
                "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
                "resnet",
            ),
            crop_fraction=0.95,
        ),
        NamedModel(
            "resnet50",
            "classifier",
            "timm's ResNet-50: 1000 ImageNet classes at 224x224, Apache-2.0",
            Safetensors(
                "timm/resnet50.a1_in1k",
                "767268603ca0cb0bfe326fa87277f19c419566ef",
                "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
                "resnet",
            ),
            crop_fraction=0.95,
        ),
    ]
}
