"""Debian's build of OpenCoarrays' tests: Fortran coarrays over one-sided communication."""

import re
from pathlib import Path

from application import Application, debian

# The images that a program asks for, if that is not 2.
IMAGES = {
    3: r"teams_subset|get_communicator|.*sendget.*|convert-before-put|asynchronous_hello_world"
    r"|issue-422-send-get|static_event_post.*|sync_image_ring.*",
    4: r"co_.*|get_with_vector_index|allocatable_p2p_event_post",
    5: r"teams_coarray.*",
    6: r"async_comp_alloc",
    8: r"allocate_as_barrier_proc|team_number|sync_team|.*syncimages.*|syncall|atomics"
    r"|source-alloc-sync|issue-49.*|issue-488.*",
}
# Failed images need MPICH's fault tolerance extension. OpenCoarrays itself leaves out the others.
LEFT_OUT = r"image_(fail|status).*|increment_my_neighbor|issue-322.*"


def images_for(name):
    return max((n for n, names in IMAGES.items() if re.fullmatch(names, name)), default=2)


class OpenCoarrays(Application):
    def test_programs_pass(self):
        debian("libcoarrays-mpich-dev")
        programs = sorted(Path("/usr/lib").glob("*/open-coarrays/mpich/bin/*-tests/*"))
        self.assertGreater(len(programs), 80)
        for program in programs:
            if not re.fullmatch(LEFT_OUT, program.name):
                with self.subTest(program.name):
                    arguments = ["true"] if program.name.startswith("issue-488") else []
                    output = self.on_hawser(images_for(program.name), program, *arguments)
                    self.assertIn("test passed", output.lower())
