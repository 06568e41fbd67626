/* The real cuDNN checks the descriptors of every convolution. It needs no driver for that. */
#include "backend/cuda/dnn.h"
#include "core/home.h"
#include "prior/fuse.h"
#include "tests/support/support.h"

static cudnnStatus_t described(sl_conv_shape shape, bool backward) {
    sl_dnn_pass pass = {0};
    shape = sl_dnn_shape(shape);
    const cudnnStatus_t status = sl_dnn_describe(&pass, NULL, &shape, backward);
    sl_dnn_destroy(&pass);
    return status;
}

static void check_layers(const sl_prior *prior, int batch, int height, int width) {
    sl_graph graph;
    sl_prior_graph(pool, prior, typed((sl_shape){1, height, width}), &graph);
    sl_fuse(pool, &graph);
    expect_no_error();
    int convolutions = 0;
    for (int i = 0; i < graph.node_count; i++) {
        for (int backward = 0; graph.nodes[i].kind == SL_NODE_CONV && backward < 2; backward++)
            assert_int_equal(described(sl_node_conv(&graph, i, batch), backward), 0);
        convolutions += graph.nodes[i].kind == SL_NODE_CONV;
    }
    assert_true(convolutions > 10);
}

static void check_network(const sl_prior *prior, int batch, int height, int width) {
    for (precision = SL_F32; precision <= SL_BF16; precision++)
        check_layers(prior, batch, height, width);
}

TEST(cudnn_accepts_the_golden_and_shipped_networks) {
    check_network(golden_prior("diffusers-tiny"), 2, 28, 28);
    check_network(golden_prior("diffusers-odd"), 2, 16, 16);
    check_network(golden_prior("edm-tiny"), 2, 48, 40);
    check_network(golden_prior("edm-bilinear"), 2, 48, 40);
    check_network(golden_prior("edm-gated"), 2, 24, 20);
    check_network(prior_at("weights/mri"), 8, 230, 180);
}

TEST(cudnn_accepts_the_papers_network_and_batches_past_2_31) {
    const sl_prior *prior = prior_at(sl_beside_library(pool, "paper-network"));
    check_network(prior, 8, 384, 320);
    check_network(prior, 128, 384, 320);
}

TEST(cudnn_refuses_a_wrong_output_height) {
    assert_int_equal(described((sl_conv_shape){{2, 8, 8, 8}, {2, 8, 8, 8}, 3, 1, 1, 1}, false), 0);
    assert_int_not_equal(described((sl_conv_shape){{2, 8, 8, 8}, {2, 7, 8, 8}, 3, 1, 1, 1}, false),
                         0);
}
