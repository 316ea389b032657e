import os
import unittest

from network_jobs import RXM, STRICT, NetworkTest

ALWAYS_RDMA = {"HAWSER_RDMA_THRESHOLD": "1"}


class Delivery(NetworkTest):
    def test_rdma_under_the_rules_of_hardware(self):
        self.succeeds(self.start("delivery transfers rdma", settings=STRICT | ALWAYS_RDMA))

    def test_rdma_over_tcp(self):
        self.succeeds(self.start("delivery transfers rdma"))

    def test_rdma_turned_off(self):
        self.succeeds(self.start("delivery transfers packets", settings={"HAWSER_RDMA": "no"}))

    def test_packets_take_over_when_one_end_cannot_pin_memory(self):
        limit = {"STRICT_PIN_LIMIT": "72000", "STRICT_RANK": "0", "HAWSER_RDMA_THRESHOLD": "80K"}
        self.succeeds(self.start("delivery transfers packets", settings=STRICT | limit))

    def test_rxm(self):
        self.succeeds(self.start("delivery transfers rdma", settings=RXM))
        self.succeeds(self.start("../core/core_traffic", 3, RXM))

    def test_a_sender_that_leaves_strands_nothing(self):
        self.succeeds(self.start("delivery sender_leaves"))
        self.succeeds(self.start("delivery habit"))

    def test_a_send_ends_only_once_its_buffer_is_free(self):
        self.succeeds(self.start("delivery loans"))

    def test_a_stream_is_batched_and_a_lone_message_is_not_held(self):
        self.succeeds(self.start("delivery batching", settings=STRICT))

    def test_a_flood_stalls_its_sender(self):
        self.succeeds(self.start("delivery flood"))

    def test_a_connection_that_is_replaced_as_it_begins(self):
        losses = {"STRICT_LOSE_FIRST": "yes", "STRICT_RANK": "1"}
        self.succeeds(self.start("delivery describe", 2, STRICT | losses))

    def test_a_providers_threads_take_no_signal(self):
        self.succeeds(self.start("delivery signals", settings={"HAWSER_PROVIDERS": "sockets"}))

    def test_restart(self):
        self.succeeds(self.start("delivery restart", 5))

    def test_ranks_that_sleep_at_once(self):
        settings = {"HAWSER_RANKS_PER_NODE": "2", "HAWSER_SPIN_MICROSECONDS": "0"}
        self.succeeds(self.start("../core/core_traffic", 3, settings))


class Choice(NetworkTest):
    def describe(self, ranks=2, **settings):
        return self.start("delivery describe", ranks, settings)

    def test_one_node_loads_no_libfabric(self):
        self.assertEqual(self.succeeds(self.describe(HAWSER_RANKS_PER_NODE="")), "loaded: 0\n")

    def test_pretend_nodes_keep_to_loopback(self):
        self.assertRegex(self.succeeds(self.describe()), r"loaded: 1\n(net|tcp),(.|\n)*on lo\n")

    def test_all_skip_a_provider_that_fails_on_one(self):
        native = self.succeeds(self.describe()).splitlines()[1].split(",")[0]
        job = self.describe(3, STRICT_BROKEN=native, STRICT_RANK="2", **STRICT)
        self.assertRegex(self.succeeds(job), r"\ntcp;ofi_rxm,(.|\n)*not on every node")

    @unittest.skipIf(os.environ["TEST_SANITIZE"], "so many sanitized ranks start slowly")
    def test_more_ranks_than_one_level_of_the_agreement(self):
        self.succeeds(self.describe(66, HAWSER_RANKS_PER_NODE="40"))

    def test_a_list_as_people_type_it(self):
        self.succeeds(self.describe(HAWSER_PROVIDERS=" Verbs, NET ,tcp,\r", HAWSER_INTERFACE="LO"))

    def test_failures_name_their_cause(self):
        self.fails(self.describe(HAWSER_PROVIDERS="pigeon"), "pigeon +not offered")
        self.fails(self.describe(HAWSER_INTERFACE="none0"), "has no interface none0")
        self.fails(self.describe(HAWSER_LIBFABRIC="/no/such.so"), "such.so cannot be loaded")
        self.fails(self.describe(HAWSER_LIBFABRIC="libm.so.6"), "not libfabric")


unittest.main()
