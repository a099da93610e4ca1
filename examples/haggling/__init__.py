"""An example task with two players and float observations. Copy it to start a task of your own."""

import dialog_envs

dialog_envs.register("Haggling-v0", "haggling.task:Haggling")
