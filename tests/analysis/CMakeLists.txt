yg_test(analysis USES analysis sim sources LINKS ZLIB::ZLIB)
