"""The sources that a sensor can have. Each is a file here, with its section of the YAML file."""

from typing import Annotated

from pydantic import Field

from gearwatch.sources.audio_file import AudioFileConfig
from gearwatch.sources.camera import CameraConfig
from gearwatch.sources.command import CommandConfig
from gearwatch.sources.daq import DaqConfig
from gearwatch.sources.picture_file import PictureFileConfig
from gearwatch.sources.simulated import SimulatedCameraConfig, SimulatedGearboxConfig
from gearwatch.sources.soundcard import SoundcardConfig

VibrationSourceConfig = Annotated[
    SoundcardConfig | DaqConfig | CommandConfig | AudioFileConfig | SimulatedGearboxConfig,
    Field(discriminator="type"),
]
ThermalSourceConfig = Annotated[
    CameraConfig | PictureFileConfig | SimulatedCameraConfig, Field(discriminator="type")
]
SourceConfig = VibrationSourceConfig | ThermalSourceConfig
