"""Debian's NWChem: Fortran's MPI, ScaLAPACK, and Global Arrays over one-sided communication."""

import re

from application import DEBIAN_MPICH, PRETEND_NODES, PROGRAMS, Application, debian

COMMAND = ["nwchem.mpich", PROGRAMS / "water.nw"]
SETTINGS = {"NWCHEM_BASIS_LIBRARY": "/usr/share/nwchem/libraries/", "OMP_NUM_THREADS": "1"}


def energies(output):
    found = re.findall(r"Total (SCF|MP2|DFT) energy\s*=?\s*(-\d+\.\d+)", output)
    return {method: float(energy) for method, energy in found}


class Nwchem(Application):
    def test_same_energies(self):
        debian("nwchem-mpich")
        wanted = energies(self.on_mpich(DEBIAN_MPICH, 1, *COMMAND, env=SETTINGS))
        self.assertEqual(set(wanted), {"SCF", "MP2", "DFT"})
        for ranks, paths in [(2, {}), (3, PRETEND_NODES)]:
            got = energies(self.on_hawser(ranks, *COMMAND, env=SETTINGS | paths))
            for method, energy in wanted.items():
                self.assertAlmostEqual(got[method], energy, delta=1e-7, msg=method)
